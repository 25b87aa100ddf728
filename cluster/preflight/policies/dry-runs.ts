/** AKS changes its policies from month to month, so the API server itself is asked what it denies. Nothing is stored. */
import semver from "semver";
import { isProtected, isSafeguarded, type Policies } from "../../../azure/policies/policies";
import { type KubeObject, nameOf, namespaceNamed, refTo } from "../../../kube/object";
import { ApiError } from "../../api/api-error";
import type { ClusterReader } from "../../api/client";
import { type Findings, merged } from "../findings";
import { type Denial, denialIn, fixFor, MUTATION_BLOCKED, PROTECTED_NAMESPACE, refusalsByFix } from "./denials";
import { isMutating, samplesOf } from "./samples";

export interface WrittenPart {
  readonly name: string;
  /** The section of the settings that has its `patches`. */
  readonly setting: string;
  readonly objects: readonly KubeObject[];
}

/** Namespaces that every cluster has. One stands in for a namespace that the stack has yet to create. */
const ALWAYS_THERE = ["default", "kube-public", "kube-node-lease"];
const FIRST_WITH_MUTATION = "1.36.0";

type Outcome = Denial | { readonly unchecked: string } | undefined;

export async function inspectByDryRun(
  client: ClusterReader,
  policies: Policies,
  parts: readonly WrittenPart[],
): Promise<Findings> {
  const names = new Set(parts.flatMap(({ objects }) => objects.flatMap(({ metadata }) => metadata.namespace ?? [])));
  const live = await Promise.all([...names].map((name) => client.get(refTo(namespaceNamed(name)))));
  const existing = live.flatMap((namespace) => namespace?.metadata.name ?? []);
  const outcomeOf = async (object: KubeObject): Promise<Outcome> => {
    const { namespace } = object.metadata;
    if (namespace === undefined || existing.includes(namespace)) return tryIn(client, policies, object, namespace);
    if (isProtected(policies, namespace)) return PROTECTED_NAMESPACE;
    if (!isSafeguarded(policies, namespace)) return undefined;
    const standIn = ALWAYS_THERE.find((name) => isSafeguarded(policies, name) && !isProtected(policies, name));
    return standIn ? tryIn(client, policies, object, standIn) : { unchecked: `${namespace} does not exist yet` };
  };
  const tried = await Promise.all(
    parts.map(async (part) => ({ part, outcomes: await Promise.all(part.objects.map(outcomeOf)) })),
  );
  return merged(tried.map(({ part, outcomes }) => findingsOf(part, outcomes)));
}

async function tryIn(
  client: ClusterReader,
  policies: Policies,
  object: KubeObject,
  namespace: string | undefined,
): Promise<Outcome> {
  const samples = samplesOf(object, namespace, isProtected(policies, namespace));
  // Other checks report a kind that is not served.
  if (samples.length === 0 || (await client.isNamespaced(object)) === undefined) return undefined;
  for (const sample of samples) {
    const error = await refusalOf(client, sample);
    if (!error) continue;
    const denial = denialIn(error.message, namespace !== object.metadata.namespace);
    if (denial) return denial;
    if (error.status === 403 && policies.managedSystem && isMutating(object) && (await blocksMutation(client))) {
      return MUTATION_BLOCKED;
    }
    // The message is left out, because it may quote a secret value.
    if (error.webhook) return { unchecked: `the webhook ${error.webhook.name} stopped a dry run of ${nameOf(object)}` };
    if (error.status === 403) return { unchecked: `a dry run of ${nameOf(object)} is forbidden` };
    // Any other answer, such as that the object exists or is invalid, is not about the policies.
  }
  return undefined;
}

async function refusalOf(client: ClusterReader, sample: KubeObject): Promise<ApiError | undefined> {
  try {
    await client.dryRunCreate(sample);
    return undefined;
  } catch (error) {
    const isAnswer =
      error instanceof ApiError && (error.webhook || [400, 403, 404, 409, 422].includes(error.status ?? 0));
    if (isAnswer) return error;
    throw error;
  }
}

/** AKS blocks it when it authorizes the request, which looks like a missing right. */
async function blocksMutation(client: ClusterReader): Promise<boolean> {
  const running = semver.coerce(await client.serverVersion());
  return running !== null && semver.lt(running, FIRST_WITH_MUTATION);
}

function findingsOf({ name, setting, objects }: WrittenPart, outcomes: readonly Outcome[]): Findings {
  const found = objects.map((object, index) => ({ object, outcome: outcomes[index] }));
  const denied = found.flatMap(({ object, outcome }) =>
    outcome && "policy" in outcome
      ? [{ line: `${nameOf(object)}: ${outcome.words}`, fix: fixFor(outcome, object, setting) }]
      : [],
  );
  const refusals = refusalsByFix(`The cluster's policies deny ${name}`, denied);
  const [why] = outcomes.flatMap((outcome) => (outcome && "unchecked" in outcome ? [outcome.unchecked] : []));
  return { refusals, warnings: why ? [`Not all of ${name} is checked against AKS's policies: ${why}.`] : [] };
}
