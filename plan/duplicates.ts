import { Failure } from "../errors/failure";
import { RELEASE_ANNOTATION } from "../kube/crds";
import { digestOf } from "../kube/digest";
import { mergeAt } from "../kube/fields";
import { isBareNamespace } from "../kube/marks";
import { identityOf, type KubeObject, nameOf } from "../kube/object";

/** Equal for duplicates that can be shared: a Namespace or a CRD, which have no owner's mark and are never deleted. */
function contentOf(object: KubeObject): string {
  return digestOf(mergeAt(object, ["metadata", "annotations"], { [RELEASE_ANNOTATION]: undefined }));
}

/** Two resources for one object would overwrite, and at removal delete, each other's work. */
export function refuseDuplicates(parts: readonly { name: string; objects: readonly KubeObject[] }[]): void {
  const seen = new Map<string, { part: string; object: KubeObject }>();
  const clashes: { object: KubeObject; parts: string }[] = [];
  for (const { name, objects } of parts) {
    for (const object of objects.filter((object) => !isBareNamespace(object))) {
      const earlier = seen.get(identityOf(object));
      if (!earlier) seen.set(identityOf(object), { part: name, object });
      else if (contentOf(earlier.object) !== contentOf(object))
        clashes.push({ object, parts: `${earlier.part} and ${name}` });
    }
  }
  const [first] = clashes;
  if (!first) return;
  const target = JSON.stringify({ kind: first.object.kind, name: first.object.metadata.name });
  throw new Failure(
    "bad-input",
    clashes.map(({ object, parts }) => `${nameOf(object)} belongs to both ${parts}.`).join("\n"),
    `keep each in one. An add-on drops an object with patches: [{ target: ${target}, patch: { $patch: delete } }].`,
  );
}
