/** The changes that take traffic away. */
import { NOT_KNOWN_YET } from "../../config/azure/values";
import type { Change } from "../changes";
import { code } from "../markdown";
import { Hidden, PULUMI_SECRET } from "../secrets";
import { closedByPolicy, lostAccess } from "./access";
import { lostBackends } from "./backends";
import { lostListeners } from "./listeners";
import { ROUTE_KINDS } from "./route-kinds";
import { lostRoutes } from "./routes";

export function trafficLosses(changes: readonly Change[]): string[] {
  const objects = changes
    .filter(({ role, action, retained }) => role === "object" && !(retained && action === "delete"))
    // A spec that is not known yet would read as an empty one.
    .filter(({ after }) => after.spec !== NOT_KNOWN_YET);
  const existing = objects.filter(({ action }) => action !== "create" && action !== "import");
  return [
    ...lostRoutes(objects),
    ...existing.flatMap(hiddenChanges),
    ...existing.flatMap(lostListeners),
    ...existing.flatMap((change) => lostAccess(change, objects)),
    ...objects.flatMap((change) => closedByPolicy(change, objects)),
    ...existing.flatMap((change) => lostBackends(change, objects)),
  ];
}

/** Pulumi hides a whole list if one value in it is secret, and then a loss cannot be ruled out. */
function hiddenChanges({ type, kind, label, fields }: Change): string[] {
  if (!ROUTE_KINDS.has(type) && !/^(Service|Gateway|X?ListenerSet)$/.test(kind)) return [];
  const hidden = fields.find(
    ({ path, before }) =>
      /^spec($|\.(rules|routes|http|hostnames|hosts|parentRefs|listeners|ports)\b)/.test(path) &&
      before instanceof Hidden &&
      before.value === PULUMI_SECRET,
  );
  return hidden ? [`**Hidden change:** ${code(label)} may lose traffic, but a secret hides ${code(hidden.path)}`] : [];
}
