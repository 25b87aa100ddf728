import type * as pulumi from "@pulumi/pulumi";
import { acmeOf } from "../cluster/site/acme-issuer";
import type { TeamsOutput } from "../config/outputs";
import { DEFAULT } from "../edges/names";
import { hasTeams } from "../edges/team-policy";
import type { KubeObject } from "../kube/object";
import type { Plan } from "../plan/stack";
import type { Cluster } from "./cluster";

/** `clusterIssuer` resolves once the issuer of `https` works. Only the cluster knows what a user's own issuer is like. */
export function teamsOutput(
  plan: Plan,
  cluster: Cluster,
  clusterIssuer: pulumi.Output<string> | undefined,
): pulumi.Output<TeamsOutput> | undefined {
  const open = plan.edges.flatMap(({ name, settings: { teams, probe } }) =>
    hasTeams(teams) ? [[name, { hosts: teams, probe }] as const] : [],
  );
  if (open.length === 0) return undefined;
  const edges = Object.fromEntries(open);
  const { order, settings } = plan.sites.find(({ name }) => name === DEFAULT) ?? {};
  if (!order || !clusterIssuer) return cluster.id.apply((): TeamsOutput => ({ edges }));
  return clusterIssuer.apply((name) =>
    cluster.read(async ({ client, wait }): Promise<TeamsOutput> => {
      const acme = publishedAcme(await wait.retry("the issuer", () => client.get(order.issuerRef)));
      const { trustBundle } = settings ?? {};
      return {
        edges,
        issuer: { name, group: order.issuer.group, ...(acme && { acme }) },
        ...(trustBundle && { trustBundle }),
      };
    }),
  );
}

function publishedAcme(issuer: KubeObject | undefined): NonNullable<TeamsOutput["issuer"]>["acme"] {
  const acme = acmeOf(issuer);
  if (!acme) return undefined;
  const challenge = acme.methods.includes("http-01") ? "http-01" : "dns-01";
  return { ...acme.api, challenge, ...(acme.accountUri && { account: acme.accountUri }) };
}
