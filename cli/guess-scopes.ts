import { indentedList } from "../errors/wording";
import { groupKind } from "../kube/object";
import type { ScopeLookup } from "../plan/scopes";

/** `render` has no cluster to ask, so it goes by a kind's name, and says so. It never drops a manifest's own namespace. */
export function guessScopes(warn: (warning: string) => void): ScopeLookup {
  return async (objects) => {
    const open = objects.filter(({ metadata }) => !metadata.namespace);
    const guessed = open.filter(({ kind }) => /^Cluster[A-Z]/.test(kind));
    const lines = open.map((one) => `${groupKind(one)} is printed ${guessed.includes(one) ? "without" : "with"} one`);
    if (lines.length > 0) {
      warn(
        `Only the cluster knows whether these kinds have a namespace, and pulumi up asks it:\n${indentedList([...new Set(lines)])}`,
      );
    }
    return guessed;
  };
}
