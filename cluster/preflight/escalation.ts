/** RBAC lets a login write a role or a binding only if it holds all that this grants, or may `escalate` or `bind`. */

import { listAt, textAt, textsAt, valueAt } from "../../kube/fields";
import { groupOf, identityOf, type KubeObject, type ObjectRef } from "../../kube/object";
import { EVERYTHING, type PathRight, type Right, type RightsCheck } from "./rights";

const RBAC = "rbac.authorization.k8s.io";

/** `findRole` gives a role as the run will leave it. */
export async function missingToGrant(
  object: KubeObject,
  may: RightsCheck,
  findRole: (ref: ObjectRef) => Promise<KubeObject | undefined>,
): Promise<Right[]> {
  if (groupOf(object.apiVersion) !== RBAC) return [];
  const { namespace } = object.metadata;
  const isBinding = object.kind.endsWith("Binding");
  const [kind = object.kind, name = object.metadata.name] = ["kind", "name"].map((key) =>
    textAt(object, "roleRef", key),
  );
  const right = {
    verb: isBinding ? "bind" : "escalate",
    group: RBAC,
    resource: `${kind.toLowerCase()}s`,
    namespace,
    name,
  };
  if (await may(right)) return [];
  const ref = { apiVersion: object.apiVersion, kind, name, namespace: kind === "Role" ? namespace : undefined };
  const role = identityOf(ref) === identityOf(object) ? object : await findRole(ref);
  if (!role) return [right];
  // An aggregated role may come to hold anything.
  const granted = !isBinding && valueAt(role, "aggregationRule") ? [EVERYTHING] : rightsIn(role, namespace);
  // In turn, since the first that is missing settles it.
  for (const one of granted) if (!(await may(one))) return [right];
  return [];
}

function rightsIn(role: KubeObject, namespace: string | undefined): (Right | PathRight)[] {
  return listAt(role, "rules").flatMap((rule) => {
    const names = textsAt(rule, "resourceNames");
    const objects = textsAt(rule, "apiGroups").flatMap((group) =>
      textsAt(rule, "resources").flatMap((resource) =>
        (names.length > 0 ? names : [undefined]).map((name) => ({ group, resource, namespace, name })),
      ),
    );
    const paths = textsAt(rule, "nonResourceURLs").map((path) => ({ path }));
    return textsAt(rule, "verbs").flatMap((verb) => [...objects, ...paths].map((target) => ({ verb, ...target })));
  });
}
