/** A container's port that is listed twice, often under two names. */
import { fieldsAt, listAt, textAt, valueAt } from "../../kube/fields";
import { podSpecPath } from "../../kube/kinds";
import { groupKind, type KubeObject } from "../../kube/object";
import { containersOf, type Folded, folding, type KeyedList, type Path, replaceAt } from "./lists";

function portKey(port: unknown): string | undefined {
  const number = valueAt(port, "containerPort");
  return number === undefined ? undefined : `the port ${number}/${textAt(port, "protocol") ?? "TCP"}`;
}

const foldPortItems = folding(portKey, (earlier, later) => ({ ...fieldsAt(earlier), ...fieldsAt(later) }));

/** A port has only one name and one host port, so the last ones stay. */
export function foldPorts(ports: readonly unknown[]): Folded {
  const { items, notes } = foldPortItems(ports);
  const lost = (field: string): unknown[] =>
    ports
      .flatMap((port) => valueAt(port, field) ?? [])
      .filter((value) => !items.some((item) => valueAt(item, field) === value));
  return {
    items,
    notes: [
      ...notes,
      ...lost("name").map(
        (name) =>
          `loses the port name ${name}. Its probes and the manifest's Services get the port's number; change anything else that uses the name.`,
      ),
      ...lost("hostPort").map(
        (port) => `loses the host port ${port}. To keep it, give it a container port of its own.`,
      ),
    ],
  };
}

/** The number of each name that folding takes from a container's ports. */
function lostNamesIn(container: unknown): Map<unknown, unknown> {
  const ports = listAt(container, "ports");
  const kept = new Set(foldPortItems(ports).items.map((port) => textAt(port, "name")));
  const lost = ports.filter((port) => textAt(port, "name") !== undefined && !kept.has(textAt(port, "name")));
  return new Map(lost.map((port) => [textAt(port, "name"), valueAt(port, "containerPort")]));
}

/** The same for a whole workload. A Service reaches the first container that has a name. */
export function lostPortNames(workload: KubeObject): Map<unknown, unknown> {
  const containers = containersOf(workload).map(({ path }) => valueAt(workload, ...path));
  const firstWith = (name: unknown): unknown =>
    containers.find((one) => listAt(one, "ports").some((port) => textAt(port, "name") === name));
  return new Map(containers.flatMap((one) => [...lostNamesIn(one)].filter(([name]) => firstWith(name) === one)));
}

const HANDLERS = [
  ["livenessProbe"],
  ["readinessProbe"],
  ["startupProbe"],
  ["lifecycle", "postStart"],
  ["lifecycle", "preStop"],
];
const HANDLER_PORTS = HANDLERS.flatMap((handler) =>
  ["httpGet", "tcpSocket"].map((action) => [...handler, action, "port"]),
);

/** Gives the probes and hooks of a list of containers the numbers of their lost names. It must run before `foldPorts`. */
export const renumberHandlers = renumbering(HANDLER_PORTS, lostNamesIn);

/** The ports of `object`, if it is a Service of this workload. `numbers` are the workload's `lostPortNames`. */
export function targetPortsOf(
  object: KubeObject,
  workload: KubeObject,
  numbers: ReadonlyMap<unknown, unknown>,
): KeyedList[] {
  const fold = renumbering([["targetPort"]], () => numbers);
  return selects(object, workload) ? [{ path: ["spec", "ports"], label: "a targetPort", fold }] : [];
}

/** Puts a port's number in place of its lost name, at these `places` of each item. */
function renumbering(
  places: readonly Path[],
  numbersFor: (item: unknown) => ReadonlyMap<unknown, unknown>,
): KeyedList["fold"] {
  return (given) => {
    const notes: string[] = [];
    const items = given.map((original) => {
      const numbers = numbersFor(original);
      return places.reduce((item, place) => {
        const name = valueAt(item, ...place);
        if (!numbers.has(name)) return item;
        notes.push(`names the repeated port ${name}, and gets its number, ${numbers.get(name)}.`);
        return replaceAt(item, place, numbers.get(name));
      }, original);
    });
    return { items, notes };
  };
}

function selects(service: KubeObject, workload: KubeObject): boolean {
  const selector = Object.entries(groupKind(service) === "Service" ? fieldsAt(service, "spec", "selector") : {});
  const labels = fieldsAt(workload, ...(podSpecPath(workload) ?? []).slice(0, -1), "metadata", "labels");
  // An object with no namespace gets the add-on's, which may be the other's.
  const namespaces = new Set([service, workload].flatMap(({ metadata }) => metadata.namespace || []));
  return selector.length > 0 && namespaces.size <= 1 && selector.every(([key, value]) => labels[key] === value);
}
