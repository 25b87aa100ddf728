/** Looks before anything is touched. It only reads, so it also runs in preview. */
import { travelsWithCrds } from "../../addons/phases";
import { type Part, type Plan, partsOf } from "../../addons/plan";
import { Failure } from "../../config/failure";
import { textAt } from "../../transforms/fields";
import { namespaceNamed, refTo } from "../../transforms/object";
import type { Owner } from "../../transforms/ownership";
import type { Client } from "../client";
import { getAll } from "../get-all";
import type { Session } from "../session";
import { judgeCapacity } from "./capacity";
import { inspectCertificate } from "./certificate";
import { decideCrds } from "./crds";
import { inspectEdge } from "./edge";
import { inspectExisting } from "./existing";
import { type Findings, merged } from "./findings";
import { inspectGatewayApi } from "./gateway-api";
import { judgeOwnership, judgeSelectors } from "./ownership";
import { plannedPods } from "./planned-pods";
import { inspectPrerequisites } from "./prerequisites";
import { judgeScheduling } from "./scheduling";
import { takeSurvey } from "./take-survey";
import { inspectVersion } from "./version";

/** Long enough for an API server's restart, short enough for a preview against a stopped cluster. */
export const PREFLIGHT_SECONDS = 30;

export interface Clearance {
  /** Differs between clusters, also between one that was made again and its predecessor. */
  readonly clusterId: string;
  readonly warnings: readonly string[];
}

/** Throws one Failure with every refusal. */
export async function preflight(session: Session, plan: Plan): Promise<Clearance> {
  const { client, wait } = session;
  const parts = partsOf(plan);
  const { clusterId, findings } = await wait.retry("the preflight", async () => ({
    clusterId: textAt(await client.get(refTo(namespaceNamed("kube-system"))), "metadata", "uid"),
    findings: await Promise.all([
      plan.settings.preflight ? inspectScheduling(session, plan, parts) : refusing([]),
      ...parts.map((part) => inspectPart(client, plan.owner, part)),
      inspectPrerequisites(client, parts).then(refusing),
      inspectGatewayApi(client, plan, parts).then(refusing),
      inspectVersion(client, plan.addons).then(refusing),
      inspectExisting(client, plan).then(refusing),
      inspectEdge(client, plan).then(refusing),
      inspectCertificate(client, plan.https).then(refusing),
    ]),
  }));
  if (!clusterId)
    throw new Failure(
      "cannot-check",
      "The server has no kube-system namespace.",
      "check the context's server address.",
    );
  const { refusals, warnings } = merged(findings);
  if (refusals.length > 0) throw new Failure("bad-input", `${refusals.join("\n\n")}\n\nNothing was changed.`);
  return { clusterId, warnings };
}

function refusing(refusals: readonly string[]): Findings {
  return { refusals, warnings: [] };
}

async function inspectScheduling(session: Session, plan: Plan, parts: readonly Part[]): Promise<Findings> {
  const planned = plannedPods(plan, parts);
  if (planned.length === 0) return refusing([]);
  const objects = parts.flatMap((part) => part.objects);
  const survey = await takeSurvey(session, planned, objects);
  if (survey) return merged([judgeScheduling(survey), judgeCapacity(survey)]);
  return { refusals: [], warnings: ["Scheduling and capacity are not checked: this user may not list nodes."] };
}

async function inspectPart(client: Client, owner: Owner, part: Part): Promise<Findings> {
  const { name, objects, adopt } = part;
  const found = await getAll(client, objects.map(refTo));
  const pairs = objects.map((wanted, index) => ({ wanted, live: found[index] }));
  const crds = decideCrds(
    name,
    pairs.filter(({ wanted }) => travelsWithCrds(wanted)),
    adopt,
  );
  const existing = pairs.flatMap(({ wanted, live }) => (live && !travelsWithCrds(wanted) ? [live] : []));
  const owned = [...judgeOwnership(owner, part, existing), ...(adopt ? judgeSelectors(pairs) : [])];
  return { refusals: [...owned, ...crds.refusals], warnings: crds.notes };
}
