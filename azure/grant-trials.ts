/** The requests by which a grant is proved, and what Azure's answers mean. No request changes or returns any data. */
import * as z from "zod";
import { failed, progressing, ready, type Verdict } from "../kube/verdict";

export const provedGrantSchema = z.object({
  /** Such as `Key Vault Secrets User on kv-prod`, for messages. */
  label: z.string(),
  service: z.enum(["blob", "vault", "registry"]),
  access: z.enum(["read", "write"]),
  /** A URL, or a registry's login server. */
  endpoint: z.string(),
  /** The container or the secret that the grant is narrowed to. */
  item: z.string().optional(),
});

export type ProvedGrant = z.output<typeof provedGrantSchema>;

/** A request with a workload identity's token. */
export interface RequestTrial {
  readonly kind: "request";
  readonly method: "GET" | "PUT";
  readonly url: string;
  /** What the token is asked for. */
  readonly scope: string;
  /** The answers that only a caller with the role gets, each as a status and an error code. */
  readonly passes: readonly string[];
}

/** The pull of an image that does not exist. */
export interface PullTrial {
  readonly kind: "pull";
  readonly image: string;
}

export type Trial = RequestTrial | PullTrial;

const STORAGE_SCOPE = "https://storage.azure.com/.default";

/** `nonce` is 32 random hexadecimal digits, so that it names nothing that exists. */
type Trials = (grant: ProvedGrant, nonce: string) => Trial[];

const TRIALS: Record<ProvedGrant["service"], Trials> = {
  blob: ({ endpoint, access, item }, nonce) => {
    const request = (method: RequestTrial["method"], path: string, passes: string[]): Trial => ({
      kind: "request",
      method,
      url: `${endpoint.replace(/\/$/, "")}/${path}`,
      scope: STORAGE_SCOPE,
      passes,
    });
    const list = request("GET", item ? `${item}?restype=container&comp=list&maxresults=1` : "?comp=list&maxresults=1", [
      "200",
    ]);
    if (access === "read") return [list];
    const absentBlob = `cluster-addons-proof-${nonce}?comp=metadata`;
    if (item) return [request("PUT", `${item}/${absentBlob}`, ["404 BlobNotFound"])];
    // Azure does not say whether it tells a caller with no role that a container is missing, so the list must pass too.
    return [list, request("PUT", `proof-${nonce}/${absentBlob}`, ["404 ContainerNotFound", "404 BlobNotFound"])];
  },
  vault: ({ endpoint, item = "cluster-addons-proof" }, nonce) => {
    const { origin, hostname } = new URL(endpoint);
    // Each of Azure's clouds has its own audience, which is the domain of its vaults.
    const scope = `https://${hostname.slice(hostname.indexOf(".") + 1)}/.default`;
    const url = `${origin}/secrets/${item}/${nonce}?api-version=7.4`;
    return [{ kind: "request", method: "GET", url, scope, passes: ["404 SecretNotFound"] }];
  },
  registry: ({ endpoint }, nonce) => [{ kind: "pull", image: `${endpoint}/cluster-addons-proof:${nonce}` }],
};

export function trialsOf(grant: ProvedGrant, nonce: string): Trial[] {
  return TRIALS[grant.service](grant, nonce);
}

/** How far the pod got. It reports only statuses and error codes, never a body. */
export type Answer =
  | { readonly stage: "webhook" }
  /** A status of 0 is no answer, and `problem` then has curl's words. */
  | {
      readonly stage: "token" | "request";
      readonly status: number;
      readonly codes: readonly string[];
      readonly problem: string;
    };

/** Entra ID does not know the identity or its federated credential yet. */
const NOT_TRUSTED_YET = ["AADSTS70021", "AADSTS70025", "AADSTS700016", "AADSTS700211", "AADSTS700213"];
const NO_ROLE_YET = ["AuthorizationPermissionMismatch", "ForbiddenByRbac"];
const FIREWALL = ["AuthorizationFailure", "ForbiddenByFirewall", "ForbiddenByConnection"];

const OR_UNPROVED = "Or remove prove from the grant.";
const SLOW_REMEDY = `run pulumi up again, since Azure sometimes takes longer. If it stays so, look for a deny assignment on the resource. ${OR_UNPROVED}`;
const FIREWALL_REMEDY = `allow the nodes' subnet in the resource's network rules, or give it a private endpoint that the cluster resolves. ${OR_UNPROVED}`;

export function judgeAnswer({ url, passes }: RequestTrial, answer: Answer): Verdict {
  if (answer.stage === "webhook") {
    return failed(
      "the pod got no token from the workload identity webhook",
      "turn it on with az aks update --enable-workload-identity, and check that it covers this namespace.",
    );
  }
  const { stage, status, codes, problem } = answer;
  const server = stage === "token" ? "Entra ID" : new URL(url).hostname;
  if (status === 0) {
    return progressing(
      `the pod cannot reach ${server}: ${problem}`,
      `check the cluster's DNS and egress, and the namespace's NetworkPolicies. ${OR_UNPROVED}`,
    );
  }
  const said = `${server} answered ${[status, ...codes].join(" ")}`;
  const hasCode = (known: readonly string[]): boolean => codes.some((code) => known.includes(code));
  const answers = [String(status), ...codes.map((code) => `${status} ${code}`)];
  if (stage === "request" && answers.some((one) => passes.includes(one))) return ready("it works");
  if (hasCode(NOT_TRUSTED_YET)) {
    return progressing(
      `the identity does not trust the ServiceAccount yet: ${said}`,
      "run pulumi up --refresh, which puts back an identity or a federated credential that was deleted.",
    );
  }
  if (hasCode(NO_ROLE_YET)) return progressing(`the role does not work yet: ${said}`, SLOW_REMEDY);
  if (hasCode(FIREWALL)) return failed(`a firewall keeps the pod out, whatever its role: ${said}`, FIREWALL_REMEDY);
  if (status === 429 || status >= 500) return progressing(said, "run pulumi up again.");
  return failed(said, `look that code up in Azure's documentation, and deal with its cause. ${OR_UNPROVED}`);
}

/** The kubelet passes a registry's answer on only as text. `message` is what it said of the failed pull. */
export function judgePull({ image }: PullTrial, message: string): Verdict {
  const [server] = image.split("/");
  // After "not found" it tries again with no login, and reports that 401 as well.
  if (/code = NotFound|: not found\b/.test(message)) return ready("it works");
  if (/403 Forbidden/.test(message)) {
    return failed(`a firewall keeps the node out, whatever its role: ${server} answered 403`, FIREWALL_REMEDY);
  }
  if (/401 Unauthorized|insufficient_scope/.test(message)) {
    return progressing(`the role does not work yet: ${server} answered 401`, SLOW_REMEDY);
  }
  return progressing(
    `the node cannot reach ${server}: ${message.replaceAll(image, "the image")}`,
    `check the nodes' DNS and egress. ${OR_UNPROVED}`,
  );
}
