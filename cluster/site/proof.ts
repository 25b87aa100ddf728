/** The final check of HTTPS: what a client gets at every address of every host. */

import { X509Certificate } from "node:crypto";
import * as z from "zod";
import { urlOf } from "../../config/values";
import { codeOf } from "../../errors/failure";
import { nameOf, refSchema } from "../../kube/object";
import { ABSENT, about, allOf, CUT_OFF, failed, progressing, readyWith, type Verdict } from "../../kube/verdict";
import { viewOf } from "../../kube/views";
import { probeAddress, probeAttached } from "../edge/probes";
import type { Handshake, HttpReply, Unreachable } from "../wait/network";
import type { ReadOnlySession } from "../wait/session";
import { awaitBackends, backendSchema, compareEdges } from "./backends";
import { probeFeatures, routeFeatureSchema } from "./route-features";
import { aboutEdge, probeStations } from "./stations";
import { edgeSetting, type Site, siteSchema, type Visit, visitAll, visitEdge } from "./visits";

export const proofSchema = z.object({
  site: siteSchema,
  secret: refSchema,
  routes: z.array(refSchema),
  backends: z.array(backendSchema),
  /** Of the routes that have any. */
  features: z.array(routeFeatureSchema).optional(),
  trustBundle: z.string().optional(),
  /** `issuer`: also trust the CA that the user's own issuer put in the Secret. `none`: staging, whose roots nobody trusts. */
  trust: z.enum(["public", "issuer", "none"]),
  redirects: z.boolean(),
  /** As `routes` and `redirects`, for each edge of `site.alsoOn`. */
  alsoOn: z.array(z.object({ routes: z.array(refSchema), redirects: z.boolean() })).optional(),
});

export type Proof = z.output<typeof proofSchema>;

/** Shortfalls that do not fail the proof, and how the report words each. */
const CAVEATS = {
  "untrusted-staging": "the chain is not trusted, as is usual on staging",
  "port-80-closed": "port 80 does not answer, so its redirect is unchecked",
  "no-redirect": "plain HTTP does not redirect: see edge.ingressAnnotations",
};

type Caveat = keyof typeof CAVEATS;

/** Returns whether the chain and name of every host were verified. */
export async function proveHttps(session: ReadOnlySession, proof: Proof): Promise<boolean> {
  const verified = await session.wait.until("HTTPS", () => probeProof(session, proof));
  await awaitBackends(session, proof.site, proof.backends);
  return verified;
}

/** A ready verdict's value says whether the chain and name of every host were verified. */
export async function probeProof({ client, network }: ReadOnlySession, proof: Proof): Promise<Verdict<boolean>> {
  const { site } = proof;
  const onEdges = [proof, ...(proof.alsoOn ?? [])];
  const edges = await probeStations(site, async ({ edge, hostObjects }, index) => {
    const sets = hostObjects.filter(({ kind }) => kind === "ListenerSet");
    const routes = allOf(
      await probeAttached(client, edge.addressOf, onEdges[index]?.routes ?? [], undefined, sets),
      "",
    );
    return routes.state !== "ready" ? routes : site.probe === false ? readyWith([], "") : probeAddress(client, edge);
  });
  if (edges.state !== "ready") return edges;
  if (site.probe === false)
    return readyWith(false, `issued, but not verified, because ${edgeSetting(site, "probe")} is false`);

  const secret = viewOf("Secret", await client.get(proof.secret));
  const pemOf = (key: string): string => Buffer.from(secret?.data?.[key] ?? "", "base64").toString();
  if (!pemOf("tls.crt")) return about(nameOf(proof.secret), ABSENT);
  const leaf = leafOf(pemOf("tls.crt"));
  if (!leaf) return about(nameOf(proof.secret), progressing("its tls.crt is not a PEM certificate", "run pulumi up."));
  const roots = [proof.trustBundle, proof.trust === "issuer" ? pemOf("ca.crt") : undefined].flatMap((pem) => pem || []);

  const caveats = new Set<Caveat>();
  const visitor = (station: Site, redirects: boolean) => async (visit: Visit) => {
    const { address, name } = visit;
    const [served, plain] = await Promise.all([
      network.handshake(address, name, roots),
      network.get(address, name, "/"),
    ]);
    const verdicts = [
      judgeHandshake(served, leaf.fingerprint256, visit, proof.trust, station),
      judgeRedirect(plain, name, redirects),
    ];
    for (const part of verdicts) if (part.state === "ready" && part.value) caveats.add(part.value);
    return about(`${name} at ${address}`, allOf(verdicts, ""));
  };
  const [first = [], ...others] = edges.value.map(({ addresses }) => addresses);
  const byDns = visitAll(
    network,
    site,
    first,
    visitor(
      site,
      onEdges.every(({ redirects }) => redirects),
    ),
    others.flat(),
    // A host that is not on the certificate has yet to pass the gate, and the resolver must not learn that it is missing.
    (name) => (leaf.checkHost(name) ? "clients" : "public"),
  );
  const atOwnAddresses = (site.alsoOn ? edges.value : []).map(async ({ station, addresses }, index) =>
    aboutEdge(
      site,
      station,
      await visitEdge(network, station, addresses, visitor(station, onEdges[index]?.redirects ?? false)),
    ),
  );
  const verdict = allOf(await Promise.all([byDns, ...atOwnAddresses]), "");
  if (verdict.state !== "ready") return verdict;
  const alike = await compareEdges(network, edges.value, proof.backends);
  if (alike.state !== "ready") return alike;
  const features = await probeFeatures(network, edges.value, proof.features ?? []);
  if (features.state !== "ready") return features;
  const verified = !caveats.has("untrusted-staging");
  const summary = verified
    ? "the chain and the name verify for every host"
    : "every host serves the issued certificate";
  const reach = edges.value.map(
    ({ station, addresses }) =>
      `${station.edgePart ?? "edge"} ${station.probe === false ? "is not probed" : `is proved at ${addresses.join(", ")}`}`,
  );
  return readyWith(
    verified,
    [summary, ...(site.alsoOn ? reach : []), ...[...caveats].map((caveat) => CAVEATS[caveat])].join("; "),
  );
}

function leafOf(pem: string): X509Certificate | undefined {
  try {
    return new X509Certificate(pem);
  } catch (error) {
    if (codeOf(error)?.startsWith("ERR_OSSL")) return undefined;
    throw error;
  }
}

export function judgeHandshake(
  served: Handshake | Unreachable,
  issued: string,
  visit: Visit,
  trust: Proof["trust"],
  site: Pick<Site, "part" | "edgePart"> = {},
): Verdict<Caveat | undefined> {
  if ("error" in served) {
    if (served.cutOff) return CUT_OFF;
    return progressing(
      `port 443: ${served.error}`,
      "open port 443 in the firewall, and check the edge's HTTPS listener.",
    );
  }
  if (served.fingerprint256 !== issued) {
    return progressing(
      `it serves another certificate (${served.subject}) than the issued one`,
      visit.direct
        ? "check that the edge's HTTPS listener uses the Secret, and that nothing else claims this host."
        : `this address is not the edge's. Point DNS at the edge, or set ${edgeSetting(site, "probe")} to false if a proxy in front ends TLS.`,
    );
  }
  if (!served.nameMatches) {
    return failed(`the issued certificate is for ${served.subject}`, "use an issuer that keeps the requested names.");
  }
  if (!served.chainError) return readyWith(undefined, "verified");
  if (trust === "none") return readyWith("untrusted-staging", "served");
  const detail = `the chain does not verify: ${served.chainError}`;
  return /^CERT_(NOT_YET_VALID|HAS_EXPIRED)$/.test(served.chainError)
    ? progressing(detail, "check this machine's clock.")
    : failed(detail, `put the CA's root certificate in ${site.part ?? "https"}.trustBundle.`);
}

export function judgeRedirect(
  reply: HttpReply | Unreachable,
  name: string,
  required: boolean,
): Verdict<Caveat | undefined> {
  // With DNS-01 or a private CA, port 80 may be closed on purpose. With HTTP-01, the gate has shown it open.
  if ("error" in reply) return reply.cutOff ? CUT_OFF : readyWith("port-80-closed", "closed");
  const redirected = reply.status >= 300 && reply.status < 400 && urlOf(reply.location)?.origin === `https://${name}`;
  if (redirected) return readyWith(undefined, "redirects");
  if (!required) return readyWith("no-redirect", "plain");
  return progressing(
    `plain HTTP answers ${reply.status}, not a redirect to HTTPS`,
    "attach apps' routes to the HTTPS listener alone, as the edge.parentRef output does.",
  );
}
