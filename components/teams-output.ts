import type * as pulumi from "@pulumi/pulumi";
import { solvesOverHttp } from "../cluster/site/gate";
import type { TeamsOutput } from "../config/outputs";
import { DEFAULT } from "../edges/names";
import { hasTeams } from "../edges/team-policy";
import { textAt } from "../kube/fields";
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
      const acme = acmeOf(await wait.retry("the issuer", () => client.get(order.issuerRef)));
      const { trustBundle } = settings ?? {};
      return {
        edges,
        issuer: { name, group: order.issuer.group, ...(acme && { acme }) },
        ...(trustBundle && { trustBundle }),
      };
    }),
  );
}

function acmeOf(issuer: KubeObject | undefined): NonNullable<TeamsOutput["issuer"]>["acme"] {
  const [server, caBundle] = ["server", "caBundle"].map((key) => textAt(issuer, "spec", "acme", key));
  const account = textAt(issuer, "status", "acme", "uri");
  if (!server) return undefined;
  const challenge = solvesOverHttp(issuer) ? "http-01" : "dns-01";
  return { server, challenge, ...(caBundle && { caBundle }), ...(account && { account }) };
}
