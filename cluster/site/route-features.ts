/** What a site's routes promise beyond reaching a Service, as a client sees it. */

import * as z from "zod";
import { hostCovers, sampleOf } from "../../config/hosts";
import { about, allOf, CUT_OFF, progressing, ready, type Verdict } from "../../kube/verdict";
import type { Handshake, HttpReply, Network, Unreachable } from "../wait/network";
import type { AddressedStation } from "./stations";
import { visitAll, visitEdge } from "./visits";

export const routeFeatureSchema = z.object({
  host: z.string(),
  path: z.string(),
  redirectTo: z.string().optional(),
  hsts: z.boolean().optional(),
  grpc: z.boolean().optional(),
});

export type RouteFeatures = z.output<typeof routeFeatureSchema>;

export async function probeFeatures(
  network: Network,
  edges: readonly AddressedStation[],
  routes: readonly RouteFeatures[],
): Promise<Verdict> {
  // Behind NAT, an edge's own address cannot be called. The proof has shown that DNS leads to a site's only edge.
  const visit = edges.length > 1 ? visitEdge : visitAll;
  const probes = edges.flatMap(({ station, addresses }) =>
    routes.map((route) => {
      const name = sampleOf(route.host);
      const proved = station.hosts.find((host) => hostCovers(host, route.host)) ?? route.host;
      return visit(network, { ...station, hosts: [proved] }, addresses, async ({ address }) =>
        about(
          `https://${name}${route.path} at ${address}`,
          route.grpc
            ? judgeHttp2(await network.handshake(address, name, []))
            : judgeReply(await network.head(address, name, route.path), route),
        ),
      );
    }),
  );
  return allOf(await Promise.all(probes), "");
}

function judgeHttp2(served: Handshake | Unreachable): Verdict {
  if ("error" in served) return served.cutOff ? CUT_OFF : progressing(served.error);
  if (served.http2) return ready("");
  return progressing(
    "the edge does not offer HTTP/2, which gRPC needs",
    "check that no other certificate on the edge covers this host, such as a wildcard. Envoy Gateway then turns HTTP/2 off for both.",
  );
}

function judgeReply(reply: HttpReply | Unreachable, { path, redirectTo, hsts }: RouteFeatures): Verdict {
  // Without a redirect the reply is the app's, whose health is not ours to judge.
  if ("error" in reply) return reply.cutOff ? CUT_OFF : redirectTo ? progressing(reply.error) : ready("");
  const wanted = redirectTo && new URL(path, `https://${redirectTo}`).href;
  if (wanted && !(URL.canParse(reply.location) && new URL(reply.location).href === wanted)) {
    return progressing(
      `it answers ${reply.status}, not a redirect to ${wanted}`,
      "look for another route for this host and path, which comes first if it is older.",
    );
  }
  if (!hsts || reply.status >= 500 || /max-age=0*[1-9]/i.test(reply.hsts ?? "")) return ready("");
  return progressing(
    "its reply has no Strict-Transport-Security header",
    "look for another route for this host and path, or for a setting of the controller that turns HSTS off.",
  );
}
