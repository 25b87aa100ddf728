/**
 * The sites under `sites` are served by one task. A Command each would not do: Pulumi runs only a few at once, so some
 * sites that wait for DNS would hold up all others, and at the first failure it starts no more.
 */
import * as z from "zod";
import { Failure } from "../../errors/failure";
import { markedComponentOf, markedStackOf } from "../../kube/marks";
import { identityOf, type ObjectRef, refSchema } from "../../kube/object";
import { about, allOf, readyWith, type Verdict } from "../../kube/verdict";
import { getAll } from "../api/get-all";
import { clusterIdOf, requireSameCluster } from "../api/identity";
import { loginFault } from "../api/login";
import { sharedWaking } from "../edge/wake-controller";
import { publishedSchema, withPublished } from "../site/published";
import {
  lookAtSite,
  type Outcome,
  outcomeSchema,
  type ServedSite,
  servedSiteSchema,
  serveSite,
  siteFindings,
} from "../site/served-site";
import { sharedAmong, waitOfSite } from "../site/side-by-side";
import { edgesOf } from "../site/visits";
import type { ReadOnlySession, Session } from "../wait/session";
import { awaitIssuer } from "./await-issuer";
import { defineTask } from "./descriptor";
import { awaitChallenges } from "./teardown";

/** By each site's part. */
export const outcomesSchema = z.record(z.string(), outcomeSchema);

export type Outcomes = z.output<typeof outcomesSchema>;

/** It passes even where a site fails, so that Pulumi goes on to store the others. `report-sites` then fails the run. */
export const serveSitesTask = defineTask({
  role: "check",
  schema: z.object({ do: z.literal("serve-sites"), sites: z.array(servedSiteSchema), published: publishedSchema }),
  run: (session, { sites, published }) => serveSites(withPublished(session, published), sites),
  look: (session, { sites, published }) =>
    lookAtSites(sharedAmong(withPublished(session, published), sites.length), sites),
  status: async (session, { sites, published }) => {
    const shared = sharedAmong(withPublished(session, published), sites.length);
    return (await Promise.all(sites.map((site) => siteFindings(shared, site)))).flat();
  },
  // A site that failed may have mended itself since, and one that may be pending may have become so.
  hasLiveResult: ({ sites }, stored) =>
    sites.some(({ waitForDns }) => !waitForDns) ||
    Object.values(outcomesSchema.parse(stored ?? {})).some(({ state }) => state === "failed"),
});

export const reportSitesTask = defineTask({
  role: "guard",
  schema: z.object({ do: z.literal("report-sites"), problems: z.array(z.string()) }),
  run: (_session, { problems }) => Promise.reject(new Failure("not-ready", problems.join("\n\n"))),
  status: "none",
});

const dropSchema = z.object({
  do: z.literal("drop-certificates"),
  clusterId: z.string(),
  stack: z.string(),
  component: z.string(),
  storedKubeconfig: z.boolean(),
  certificates: z.array(refSchema),
});

/** A run that ends early may leave a Certificate that `serve-sites` has written and Pulumi has not stored. */
export const dropCertificatesTask = defineTask({
  role: "teardown",
  schema: dropSchema,
  run: dropCertificates,
  status: "none",
});

export async function serveSites(session: Session, sites: readonly ServedSite[]): Promise<Outcomes> {
  const { wait } = session;
  const shared = sharedAmong(session, sites.length);
  const wakeWhenStalled = sharedWaking(
    session,
    sites.flatMap(({ proof }) => edgesOf(proof.site)),
  );
  const issuers = new Map<string, Promise<void>>();
  const awaitOnce = (issuer: ObjectRef): Promise<void> => {
    const ready =
      issuers.get(identityOf(issuer)) ?? awaitIssuer({ ...session, wait: wait.fork(wait.report, 0) }, issuer);
    issuers.set(identityOf(issuer), ready);
    return ready;
  };
  const serve = async (site: ServedSite): Promise<[string, Outcome]> => {
    const own = waitOfSite(wait, site.part, sites.length);
    wakeWhenStalled(own);
    return [site.part, await serveSite({ ...shared, wait: own }, site, awaitOnce)];
  };
  return Object.fromEntries(await Promise.all(sites.map(serve)));
}

async function lookAtSites(session: ReadOnlySession, sites: readonly ServedSite[]): Promise<Verdict<Outcomes>> {
  const seen = await Promise.all(
    sites.map(async (site) => ({ part: site.part, verdict: await lookAtSite(session, site) })),
  );
  const all = allOf(
    seen.map(({ part, verdict }) => about(part, verdict)),
    "",
  );
  if (all.state !== "ready") return all;
  const outcomes = seen.flatMap(({ part, verdict }) =>
    verdict.state === "ready" ? [[part, verdict.value] as const] : [],
  );
  return readyWith(Object.fromEntries(outcomes), "");
}

async function dropCertificates(session: Session, task: z.output<typeof dropSchema>): Promise<void> {
  const { client, wait } = session;
  const stale = task.storedKubeconfig ? await loginFault(client) : undefined;
  if (stale)
    return wait.report(
      `Certificates are not looked for, since the kubeconfig in the state no longer works: ${stale.message}`,
    );
  requireSameCluster(task.clusterId, await wait.retry("the cluster's ID", () => clusterIdOf(client, task.clusterId)));
  await wait.retry("the Certificates", async () => {
    for (const live of await getAll(client, task.certificates)) {
      if (live && markedStackOf(live) === task.stack && markedComponentOf(live) === task.component)
        await client.delete(live);
    }
  });
  await awaitChallenges(session, ...task.certificates);
}
