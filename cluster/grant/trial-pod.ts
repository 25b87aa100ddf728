/** The pod that makes one trial of a grant, and what it reports. Pure. */
import * as z from "zod";
import { WORKLOAD_IDENTITY_LABELS } from "../../addons/cert-manager";
import type { Answer, RequestTrial, Trial } from "../../azure/grant-trials";
import type { Fields } from "../../kube/fields";
import type { KubeObject } from "../../kube/object";

/** It has a shell and curl, and AKS's nodes can always reach this registry. */
export const TRIAL_IMAGE = "mcr.microsoft.com/azurelinux/base/core:3.0";
export const CONTAINER = "proof";
/** On all that a proof makes. Its value tells the proofs apart. */
export const PROOF_LABEL = "cluster-addons/proof";

/** Who makes the trials, and where. */
export const proverSchema = z.object({
  /** The value of `PROOF_LABEL`. */
  id: z.string(),
  namespace: z.string(),
  serviceAccount: z.string(),
  /** Absent for the kubelet. */
  identity: z.object({ clientId: z.string(), tenantId: z.string() }).optional(),
  image: z.string(),
  /** The pod's tolerations and node selector. */
  placement: z.record(z.string(), z.unknown()),
});

export type Prover = z.output<typeof proverSchema>;

/**
 * Its last line is `<stage> <status> <error codes>`. No token is printed or put among a program's arguments: printf is
 * the shell's own. Kubernetes would expand a variable's name in `$( )`, and make one dollar of two.
 */
const SCRIPT = String.raw`
[ -n "$AZURE_FEDERATED_TOKEN_FILE" ] || { echo webhook; exit; }
send() { curl --silent --show-error --include --max-time 20 --write-out '\n%{http_code}' "$@"; }
status() { printf '%s\n' "$reply" | sed -n '$p'; }
codes() {
  printf '%s\n' "$reply" | grep -oiE 'AADSTS[0-9]+|(^x-ms-error-code: *|"code" *: *")[a-z]+' | sed 's/.*[ ":]//'
}
report() {
  case $(status) in 2*) echo "$1 $(status)" ;; *) echo "$1" $(status) $(codes) ;; esac
  exit
}
reply=$(send "$AZURE_AUTHORITY_HOST$AZURE_TENANT_ID/oauth2/v2.0/token" \
  --data grant_type=client_credentials \
  --data client_assertion_type=urn:ietf:params:oauth:client-assertion-type:jwt-bearer \
  --data-urlencode "client_assertion@$AZURE_FEDERATED_TOKEN_FILE" \
  --data-urlencode "client_id=$AZURE_CLIENT_ID" \
  --data-urlencode "scope=$PROOF_SCOPE")
token=$(printf '%s\n' "$reply" | sed -n 's/.*"access_token" *: *"\([^"]*\)".*/\1/p')
[ -n "$token" ] || report token
reply=$(printf 'Authorization: Bearer %s\n' "$token" | send --header @- --request "$PROOF_METHOD" "$PROOF_URL" \
  --header 'Content-Length: 0' --header 'x-ms-version: 2021-08-06' \
  --header "x-ms-date: $(LC_ALL=C date -u '+%a, %d %b %Y %T GMT')")
report request
`;

/** It meets the restricted Pod Security Standard, and the probes and least requests of AKS's Deployment Safeguards. */
export function trialPod(name: string, prover: Prover, trial: Trial): KubeObject {
  const { id, namespace, serviceAccount, placement } = prover;
  const amounts = { cpu: "100m", memory: "100Mi" };
  const probe = { exec: { command: ["true"] }, initialDelaySeconds: 60 };
  const container = {
    name: CONTAINER,
    ...(trial.kind === "pull" ? { image: trial.image } : requesting(prover, trial)),
    resources: { requests: amounts, limits: amounts },
    readinessProbe: probe,
    livenessProbe: probe,
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ["ALL"] } },
  };
  const labels = { [PROOF_LABEL]: id, ...(trial.kind === "request" && WORKLOAD_IDENTITY_LABELS) };
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name, namespace, labels },
    spec: {
      ...placement,
      serviceAccountName: serviceAccount,
      automountServiceAccountToken: false,
      restartPolicy: "Never",
      // A pod that an interrupted run has left stops by itself.
      activeDeadlineSeconds: 600,
      terminationGracePeriodSeconds: 1,
      securityContext: { runAsNonRoot: true, runAsUser: 65532, seccompProfile: { type: "RuntimeDefault" } },
      containers: [container],
    },
  };
}

/** The webhook keeps a variable that is set already, so the ServiceAccount needs no annotation. */
function requesting({ image, identity }: Prover, { method, url, scope }: RequestTrial): Fields {
  const variables = {
    AZURE_CLIENT_ID: identity?.clientId,
    AZURE_TENANT_ID: identity?.tenantId,
    PROOF_SCOPE: scope,
    PROOF_METHOD: method,
    PROOF_URL: url,
  };
  const env = Object.entries(variables).map(([name, value]) => ({ name, value }));
  return { image, command: ["sh", "-c", SCRIPT], env };
}

/** Undefined where the script did not come to its end. */
export function answerIn(log: string): Answer | undefined {
  const lines = log.trim().split("\n");
  const [stage, status = "", ...codes] = lines.at(-1)?.split(" ") ?? [];
  if (stage === "webhook") return { stage };
  if ((stage !== "token" && stage !== "request") || !/^\d{3}$/.test(status)) return undefined;
  return { stage, status: Number(status), codes: [...new Set(codes)], problem: lines.slice(0, -1).join(" ") };
}
