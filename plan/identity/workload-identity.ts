/** What AKS's workload identity webhook needs to see on an add-on's ServiceAccount and pods. */
import { WORKLOAD_IDENTITY_LABELS } from "../../addons/cert-manager";
import type { AddonSettings } from "../../config/addons";
import type { Settings } from "../../config/settings";
import { Failure } from "../../errors/failure";
import { mergeAt, textAt } from "../../kube/fields";
import { podSpecPath } from "../../kube/kinds";
import { annotate, groupKind, type KubeObject, type Transform } from "../../kube/object";
import { placeholderIds } from "./placeholders";

/** The webhook reads the ServiceAccount only when a pod is made, so a new identity must change the pods' template too. */
const POD_ANNOTATION = "cluster-addons/identity";

/** For `addons.<name>.identity`. `objects` are the add-on's, with a chart's hooks. */
export function identityTransform(
  addon: string,
  { identity, identityIds }: AddonSettings,
  { identities }: Settings,
  objects: readonly KubeObject[],
): Transform {
  if (identity === undefined) return (object) => object;
  const serviceAccount = identities[identity]?.serviceAccount;
  const accounts = objects.flatMap((object) => accountNamedBy(object) ?? []);
  if (!accounts.some((account) => account === serviceAccount)) {
    throw new Failure(
      "bad-input",
      `addons.${addon}.identity is ${identity}, whose ServiceAccount ${serviceAccount} is not among the objects of ${addon}.`,
      accounts.length > 0
        ? `set identities.${identity}.serviceAccount to ${[...new Set(accounts)].join(" or ")}.`
        : `have ${addon} make that ServiceAccount. It makes none.`,
    );
  }
  const { clientId, tenantId } = identityIds ?? placeholderIds(identity);
  return (object) => {
    if (accountNamedBy(object) === serviceAccount) {
      return annotate(object, {
        "azure.workload.identity/client-id": clientId,
        "azure.workload.identity/tenant-id": tenantId,
      });
    }
    const spec = podSpecPath(object);
    if (!spec || accountOfPod(object, spec) !== serviceAccount) return object;
    const metadata = [...spec.slice(0, -1), "metadata"];
    const labelled = mergeAt(object, [...metadata, "labels"], WORKLOAD_IDENTITY_LABELS);
    return mergeAt(labelled, [...metadata, "annotations"], { [POD_ANNOTATION]: clientId });
  };
}

function accountNamedBy(object: KubeObject): string | undefined {
  const { namespace, name } = object.metadata;
  return groupKind(object) === "ServiceAccount" ? `${namespace}/${name}` : undefined;
}

/** Kubernetes still honours the older field `serviceAccount`. */
function accountOfPod(object: KubeObject, spec: readonly string[]): string {
  const name = textAt(object, ...spec, "serviceAccountName") || textAt(object, ...spec, "serviceAccount") || "default";
  return `${object.metadata.namespace}/${name}`;
}
