/** Looks before anything is touched. It only reads, so it also runs in preview. */

import { Failure } from "../../errors/failure";
import { travelsWithCrds } from "../../kube/crds";
import { MAIN_COMPONENT, markedComponentOf, markedStackOf, stackName, VOLUME_KINDS } from "../../kube/marks";
import { identityOf, type KubeObject } from "../../kube/object";
import { withoutSecretsOf } from "../../plan/chart/landings";
import { type Part, type Plan, partsOf } from "../../plan/stack";
import { FORBIDDEN, ifAllowed } from "../api/api-error";
import type { ClusterReader } from "../api/client";
import { clusterIdOf } from "../api/identity";
import { type Pair, readPairs } from "../objects/drift/pairs";
import { needsApplying, type StackDrift, stackDriftOf } from "../objects/drift/stack-drift";
import type { ReadOnlySession } from "../wait/session";
import { inspectBought } from "./bought-certificates";
import { inspectCertificates } from "./certificate";
import { crdChangeWarnings } from "./crd-changes";
import { decideCrds } from "./crds";
import { inspectDeletions } from "./deletions";
import { inspectEdgeAddresses } from "./edge-addresses";
import { inspectEdges } from "./edge-changes";
import { inspectEdgeExits } from "./edge-exits";
import { inspectExisting } from "./existing";
import { type Findings, merged } from "./findings";
import { inspectGatewayApi } from "./gateway-api";
import { refuseUnprotected } from "./kept";
import { judgeNamespaceChanges, judgeOwnership, judgeSelectors } from "./ownership";
import { inspectPolicies } from "./policies/policies";
import { inspectPrerequisites, inspectVersion } from "./prerequisites";
import { inspectRoutes } from "./routes";
import { inspectScheduling } from "./scheduling/scheduling";
import { inspectTeams } from "./teams";
import { inspectRights, type LackOfRights } from "./write-rights";
import { inspectWrites, type PartPairs, type Writes } from "./writes";

/** Long enough for an API server's restart, short enough for a preview against a stopped cluster. */
export const PREFLIGHT_SECONDS = 30;

export interface Clearance {
  /** Differs between clusters, also between one that was made again and its predecessor. */
  readonly clusterId: string;
  readonly warnings: readonly string[];
  readonly drift: StackDrift;
  /** For a login that may write nothing of what would change. It can preview, and an update must throw this. */
  readonly unlessPreview?: Failure;
  /** With an add-on's `adopt`, a refusal that stands unless the state shows that this stack once had that name. */
  readonly unlessRenamed?: { readonly from: string; readonly refusal: Failure };
}

/** The ClusterAddons that a plan belongs to. */
export interface Component {
  readonly name: string;
  /** Also tells the objects of the stack's other components, as far as the program has made those yet. */
  isPlanned(object: KubeObject): boolean;
}

const ONLY_COMPONENT: Component = { name: MAIN_COMPONENT, isPlanned: () => false };

/** Throws one Failure with every refusal. */
export async function preflight(
  session: ReadOnlySession,
  plan: Plan,
  component: Component = ONLY_COMPONENT,
): Promise<Clearance> {
  const { client, wait } = session;
  const parts = partsOf(plan);
  const stacks = [stackName(plan.owner), ...(plan.settings.adopt ? [plan.settings.adopt] : [])];
  const objects = parts.flatMap((part) => part.objects);
  const planned = new Map(objects.map((object) => [identityOf(object), object]));
  const isUnplanned = (object: KubeObject): boolean =>
    stacks.includes(markedStackOf(object) ?? "") && !planned.has(identityOf(object)) && !component.isPlanned(object);
  const isOurs = (object: KubeObject): boolean =>
    stacks.includes(markedStackOf(object) ?? "") && markedComponentOf(object) === component.name;
  const isLeaving = (object: KubeObject): boolean =>
    isUnplanned(object) && markedComponentOf(object) === component.name;

  // An object of the first release counts as `main`'s, whichever component it came from.
  const mayBeLeaving = (object: KubeObject): boolean =>
    isUnplanned(object) && [component.name, MAIN_COMPONENT].includes(markedComponentOf(object));
  const [clusterId, { inspected, writes, admission, rights }, ...findings] = await wait.retry(
    "the preflight",
    async () =>
      Promise.all([
        await clusterIdOf(client),
        inspectParts(client, plan, parts),
        plan.settings.preflight ? inspectScheduling(session, plan, parts) : refusing([]),
        inspectPrerequisites(client, parts),
        inspectGatewayApi(client, plan, parts).then(refusing),
        inspectVersion(client, plan.addons).then(refusing),
        inspectExisting(client, plan, mayBeLeaving).then(refusing),
        inspectEdges(client, plan).then(refusing),
        allowing("What the platform makes of an edge's address", inspectEdgeAddresses(session, plan)),
        inspectCertificates(client, plan.sites).then(refusing),
        inspectBought(
          client,
          plan.sites,
          parts.slice(0, plan.addons.length).flatMap((part) => part.objects),
        ),
        allowing("Who still needs an edge", inspectEdgeExits(session, { plan, planned, isOurs, isLeaving })),
        inspectRoutes(client, plan.sites),
        allowing("What teams have claimed", inspectTeams(client, plan.edges, stacks, isLeaving)),
        inspectDeletions(client, plan, objects, isLeaving),
        // The first release did not mark its components.
        ...VOLUME_KINDS.map((kind) =>
          allowing(`Whether a ${kind} would be lost`, refuseUnprotected(client, kind, isUnplanned).then(refusing)),
        ),
      ]),
  );
  const { refusals, warnings } = merged([
    admission,
    ...findings,
    ...inspected.map((part) => part.findings),
    writes,
    refusing(rights && !rights.readsOnly ? [rights.refusal] : []),
  ]);
  const ownedIf = (names: readonly string[]): string[] =>
    inspected.flatMap(({ part, existing }) => judgeOwnership(names, part, existing));
  const foreign = ownedIf(stacks);
  // The API server quotes the values that it refuses.
  const told = plan.addons.reduce(
    (text, { chart }) => (chart && text ? withoutSecretsOf(chart.revision, text) : text),
    [...refusals, ...foreign].join("\n\n"),
  );
  const refusal = new Failure("bad-input", `${told}\n\nNothing was changed.`);
  const marked = inspected.flatMap(({ existing }) => existing.flatMap((object) => markedStackOf(object) ?? []));
  const from = parts.some(({ adopt }) => adopt) ? marked.find((stack) => !stacks.includes(stack)) : undefined;
  if (refusals.length > 0 || (from ? ownedIf([...stacks, from]) : foreign).length > 0) throw refusal;

  const staleCrds = inspected.filter(({ crdsAreStale }) => crdsAreStale).map(({ part }) => part.name);
  const pairs = inspected.flatMap((part) => part.pairs);
  const drift = stackDriftOf(pairs, writes.byObject, staleCrds, new Date().toISOString());
  const unlessPreview = rights && new Failure("bad-input", `${rights.refusal}\n\nNothing was changed.`);
  const unlessRenamed = from === undefined ? undefined : { from, refusal };
  return { clusterId, warnings, drift, unlessPreview, unlessRenamed };
}

async function allowing(subject: string, inspection: Promise<Findings>): Promise<Findings> {
  const findings = await ifAllowed(inspection);
  return findings === FORBIDDEN
    ? { refusals: [], warnings: [`${subject} is not checked: this user may not read all that it needs.`] }
    : findings;
}

function refusing(refusals: readonly string[]): Findings {
  return { refusals, warnings: [] };
}

async function inspectParts(
  client: ClusterReader,
  plan: Plan,
  parts: readonly Part[],
): Promise<{ inspected: InspectedPart[]; writes: Writes; admission: Findings; rights: LackOfRights | undefined }> {
  // Parts share namespaces, so each would list the others' objects too.
  const pairs = await readPairs(
    client,
    parts.flatMap(({ objects }) => objects),
  );
  const live = new Map(pairs.map((pair) => [pair.wanted, pair.live]));
  const inspected = parts.map((part) =>
    inspectPart(
      part,
      part.objects.map((wanted) => ({ wanted, live: live.get(wanted) })),
    ),
  );
  const [writes, admission] = await Promise.all([
    inspectWrites(client, inspected),
    inspectPolicies(client, plan, inspected),
  ]);
  const rights = plan.settings.preflight ? await inspectRights(client, plan, inspected, writes) : undefined;
  return { inspected, writes, admission, rights };
}

interface InspectedPart extends PartPairs {
  /** The live objects under the part's names, without its CRDs. */
  readonly existing: readonly KubeObject[];
  readonly crdsAreStale: boolean;
  readonly findings: Findings;
}

function inspectPart(part: Part, pairs: readonly Pair[]): InspectedPart {
  const { name, adopt } = part;
  const crdPairs = pairs.filter(({ wanted }) => travelsWithCrds(wanted));
  const crds = decideCrds(name, crdPairs, adopt);
  const due = new Set(crds.apply);
  const applied = crdPairs.filter(({ wanted }) => due.has(wanted));
  const refusals = [...(adopt ? judgeSelectors(pairs) : []), ...judgeNamespaceChanges(part, pairs), ...crds.refusals];
  return {
    part,
    pairs,
    crds: applied,
    existing: pairs.flatMap(({ wanted, live }) => (live && !travelsWithCrds(wanted) ? [live] : [])),
    crdsAreStale: applied.some(({ live }) => needsApplying(live)),
    findings: { refusals, warnings: [...crds.notes, ...crdChangeWarnings(name, crdPairs, crds.apply)] },
  };
}
