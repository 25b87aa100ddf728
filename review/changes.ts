/** Turns the steps of Pulumi's preview into one change for each resource. */
import { type Fields, fieldsAt, textAt, textsAt } from "../kube/fields";
import { groupKind } from "../kube/object";
import { isBookkeeping, mayChangeBookkeeping, withoutBookkeeping } from "./bookkeeping";
import { type FieldChange, fieldChanges, pathTo } from "./field-changes";
import type { Step } from "./preview";
import { Hidden, hideSecrets, PULUMI_SECRET } from "./secrets";

export type Action = "create" | "import" | "update" | "replace" | "delete";

export interface Change {
  readonly action: Action;
  /** `Deployment.apps` for a Kubernetes object, and Pulumi's type token for anything else. */
  readonly type: string;
  readonly kind: string;
  /** How the review names the resource, such as `Deployment shop/web`. */
  readonly label: string;
  /** `runner` is a Command of ours: a check, an action or a teardown step. */
  readonly role: "object" | "resource" | "provider" | "runner" | "component";
  /** The section of the review that it belongs to: an add-on's name, one of `PARTS`, or `OTHER`. */
  readonly part: string;
  /** The inputs, secrets included. Only `fields` is safe to show whole. */
  readonly before: Fields;
  readonly after: Fields;
  readonly fields: readonly FieldChange[];
  /** The paths that Pulumi gives as a replacement's cause, or `provider`. It knows none for most that we ask for. */
  readonly causes: readonly string[];
  /** An update that changes nothing but the annotations in bookkeeping.ts. */
  readonly onlyBookkeeping: boolean;
  /** Pulumi's `retainOnDelete`: a delete only removes the resource from the state. */
  readonly retained: boolean;
}

export const ADDON = "cluster-addons:index:Addon";

/** The sections other than add-ons, by their component's type. Add-ons' names are lower-case, so none can collide. */
export const PARTS = {
  "cluster-addons:index:Cluster": "Cluster",
  "cluster-addons:index:Edge": "Edge",
  "cluster-addons:index:Https": "HTTPS",
  "cluster-addons:azure:": "Azure",
} as const;
export const OTHER = "Other resources";

const ACTIONS: Partial<Record<Step["op"], Action>> = {
  create: "create",
  import: "import",
  update: "update",
  replace: "replace",
  "create-replacement": "replace",
  "import-replacement": "replace",
  delete: "delete",
  "delete-replaced": "delete",
};

export function changesIn(steps: readonly Step[]): Change[] {
  const changes = new Map<string, Change>();
  // Under an alias, the old resource is deleted by its old URN.
  const replaced = new Set(steps.filter(({ op }) => ACTIONS[op] === "replace").map(({ oldState }) => oldState?.urn));
  for (const step of steps) {
    if (isClusterRecord(step) || (step.op === "delete-replaced" && replaced.has(step.urn))) continue;
    const action = ACTIONS[step.op];
    // A replacement may come as several steps. A delete-replaced on its own finishes a replacement from an earlier run.
    const key = action === "replace" || step.op === "delete-replaced" ? step.urn : `${step.op} ${step.urn}`;
    if (action && changes.get(key)?.action !== "replace") changes.set(key, changeOf(step, action));
  }
  return [...changes.values()];
}

/**
 * The resource that records the stack's cluster. It is left out, because a new cluster shows as a change of provider.
 */
function isClusterRecord({ urn }: Step): boolean {
  const { types, name } = readUrn(urn);
  return types.at(-1) === "pulumi-nodejs:dynamic:Resource" && /(^|-)cluster-id$/.test(name);
}

export function readUrn(urn: string): { stack: string; types: string[]; name: string } {
  const [stack = "", _project, types = "", ...name] = urn.replace("urn:pulumi:", "").split("::");
  // The program calls its root component main, which tells a reader nothing.
  return { stack, types: types.split("$"), name: name.join("::").replace(/^main-/, "") };
}

function changeOf(step: Step, action: Action): Change {
  const { types, name } = readUrn(step.urn);
  const token = types.at(-1) ?? "";
  const [, apiVersion, objectKind] = /^kubernetes:(?:core\/)?(.+):(\w+)$/.exec(token) ?? [];
  const kind = objectKind ?? (token.startsWith("pulumi:providers:") ? "Provider" : token.replace(/.*:/, ""));
  const type = apiVersion ? groupKind({ apiVersion, kind }) : token;
  const [before, after] = [step.oldState?.inputs ?? {}, step.newState?.inputs ?? {}];
  const inputs = action === "delete" ? before : after;
  const role = roleOf(step, token, inputs);
  const fields = role !== "runner" && (action === "update" || action === "replace") ? fieldsOf(step, type) : [];
  return {
    action,
    type,
    kind,
    label: `${kind} ${(role === "object" && objectName(kind, inputs)) || name}`,
    role,
    part: partOf(step),
    before,
    after,
    fields,
    causes: step.replaceReasons.filter((path) => !isBookkeeping(path, before, after)),
    onlyBookkeeping: action === "update" && fields.length === 0 && mayChangeBookkeeping(before, after),
    retained: step.oldState?.retainOnDelete ?? false,
  };
}

function roleOf({ oldState, newState }: Step, token: string, inputs: Fields): Change["role"] {
  if (!(newState ?? oldState)?.custom) return "component";
  if (token.startsWith("pulumi:providers:")) return "provider";
  if (textsAt(inputs, "interpreter").some((word) => word.includes("cluster-addons/runner"))) return "runner";
  // A teardown step with nothing to do has no inputs at all.
  if (token === "command:local:Command" && Object.keys(inputs).every((key) => key.startsWith("__"))) return "runner";
  return token.startsWith("kubernetes:") ? "object" : "resource";
}

function objectName(kind: string, object: Fields): string {
  // The provider gives a namespace to any object whose CRD was not there when it first saw it.
  const clusterWide = kind === "ClusterIssuer" || kind === "GatewayClass";
  const namespace = clusterWide ? undefined : textAt(object, "metadata", "namespace");
  return [namespace, textAt(object, "metadata", "name")].filter(Boolean).join("/");
}

function partOf({ urn, oldState, newState }: Step): string {
  const { types, name } = readUrn(urn);
  if (types.at(-1) === ADDON) return name;
  const parent = readUrn((newState ?? oldState)?.parent ?? "");
  if (parent.types.at(-1) === ADDON) return parent.name;
  const within = (prefix: string): boolean =>
    types.some((type) => (prefix.endsWith(":") ? type.startsWith(prefix) : type === prefix));
  return Object.entries(PARTS).find(([prefix]) => within(prefix))?.[1] ?? OTHER;
}

function fieldsOf({ oldState, newState, detailedDiff, diffReasons }: Step, type: string): FieldChange[] {
  const [before, after] = [oldState?.inputs ?? {}, newState?.inputs ?? {}];
  const shown = (inputs: Fields): Fields => hideSecrets(withoutBookkeeping(inputs), type);
  const changed = fieldChanges(shown(before), shown(after));
  // A secret reads the same before and after, so only the engine knows that it changes.
  const topOf = (path: string): string => path.replace(/[.[].*/s, "");
  const explained = new Set(changed.map(({ path }) => topOf(path)));
  const reported = (detailedDiff ? Object.keys(detailedDiff) : diffReasons).filter(
    (path) => !isBookkeeping(path, before, after),
  );
  const isWithin = (path: string, field: string): boolean =>
    `${path}.`.replaceAll("[", ".[").startsWith(`${field}.`.replaceAll("[", ".["));
  const secrets = secretPaths(after);
  const isSecret = (path: string): boolean => secrets.some((field) => isWithin(path, field));
  const changedSecrets = reported.filter(
    (path) => isSecret(path) && !changed.some((field) => isWithin(path, field.path)),
  );
  const unexplained = reported.filter((path) => !isSecret(path) && !explained.has(topOf(path)));
  const hidden = (path: string, value?: string): FieldChange => ({
    path,
    before: new Hidden(value),
    after: new Hidden(value),
  });
  return [
    ...changed,
    ...changedSecrets.map((path) => hidden(path, PULUMI_SECRET)),
    ...unexplained.map((path) => hidden(path)),
  ];
}

/**
 * Where Pulumi has hidden a value. The provider hides a whole list if one item is secret, so no path leads into a list.
 */
function secretPaths(value: unknown, path = ""): string[] {
  if (value === PULUMI_SECRET) return [path];
  return Object.entries(fieldsAt(value)).flatMap(([key, item]) => secretPaths(item, pathTo(path, key)));
}
