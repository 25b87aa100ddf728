/** Tells Pulumi how to write one object, by what the preflight has found of it. */
import * as pulumi from "@pulumi/pulumi";
import { restorationPaths } from "../cluster/objects/drift/drift";
import { leaving, sharingOf } from "../cluster/objects/drift/shared-fields";
import type { ObjectDrift, Write } from "../cluster/objects/drift/stack-drift";
import { withoutNulls } from "../kube/fields";
import { FIELDS_ANNOTATION, fingerprintOf } from "../kube/fingerprint";
import { isShared } from "../kube/marks";
import { groupKind, type KubeObject, nameOf, refTo } from "../kube/object";
import { valueIfKnown } from "./known";
import type { Lookout } from "./lookout";

const FINGERPRINT_PATH = `metadata.annotations["${FIELDS_ANNOTATION}"]`;

export function writeOptions(
  object: KubeObject,
  found: ObjectDrift | undefined,
  cold: boolean,
): pulumi.CustomResourceOptions {
  if (!found || cold) return {};
  const { exists, write } = found;
  // What we stamp on an object went with it. Seen as a change, that would fail with the provider's 404.
  if (!exists) return { ignoreChanges: [...restorationPaths(object), ...(isShared(object) ? [] : [FINGERPRINT_PATH])] };
  if (write?.replaces) return { replaceOnChanges: [FINGERPRINT_PATH] };
  return write?.settled.length ? { ignoreChanges: [...write.settled] } : {};
}

/** The value of an add-on's object's annotation. The provider makes no dry run of an object with an unknown value. */
export function fingerprintInput(finished: KubeObject, found: ObjectDrift | undefined): pulumi.Input<string> {
  if (found?.write?.defiesDryRun && pulumi.runtime.isDryRun()) return pulumi.runtime.unknownValue;
  // A short secret could be found from it, by trying every value.
  return groupKind(finished) === "Secret" ? pulumi.secret(fingerprintOf(finished)) : fingerprintOf(finished);
}

/**
 * The object's fields, without those that controllers hold once `after` has resolved. The add-on's new pods may have written
 * to it since the preflight. Undefined in a preview and under Pulumi's mocks, which start no pod.
 */
export function fieldsAfter(
  after: pulumi.Output<unknown>,
  finished: KubeObject,
  write: Write,
  lookout: Lookout,
): pulumi.Inputs | undefined {
  if (pulumi.runtime.isDryRun() || !pulumi.runtime.hasEngine()) return undefined;
  // A promise, so that no field depends on the check: Pulumi replaces that, and would ask what goes with it.
  const fields = valueIfKnown(after).then(async () => {
    const live = await lookout.read(({ client, wait }) =>
      wait.retry(nameOf(finished), () => client.get(refTo(finished))),
    );
    return withoutNulls(leaving(finished, write.replaces ? [] : sharingOf(finished, live, write.rules).left));
  });
  const keys = Object.keys(withoutNulls(finished)).filter((key) => !["apiVersion", "kind", "metadata"].includes(key));
  return Object.fromEntries(keys.map((key) => [key, pulumi.output(fields.then((known) => known[key]))]));
}
