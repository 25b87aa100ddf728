/** `cluster-addons/outputs`: what a stack exports. Apps depend on this shape: add to it, and never change it. */
import * as z from "zod";
import { Failure } from "../errors/failure";
import { isFields, valueAt } from "../kube/fields";
import { decodeText } from "../kube/text";

export const SCHEMA_VERSION = 1;

export interface DnsRecord {
  readonly name: string;
  readonly type: "A" | "AAAA" | "CNAME";
  readonly value: string;
}

export interface ParentRef {
  readonly name: string;
  readonly namespace: string;
  readonly sectionName: string;
}

/** How an app attaches its own routes: by `parentRef` to a Gateway, or by `ingressClass`. */
export interface Attachment {
  readonly parentRef?: ParentRef;
  readonly ingressClass?: string;
}

export interface EdgeOutput extends Attachment {
  /** IP addresses, or the load balancer's host name. */
  readonly addresses: readonly string[];
  readonly dnsRecords: readonly DnsRecord[];
  /** By site, for a site that has listeners of its own: what an app's route for its hosts names in place of `parentRef`. */
  readonly siteParentRefs?: Readonly<Record<string, readonly SiteParentRef[]>>;
}

export interface SiteParentRef {
  readonly group: string;
  readonly kind: string;
  readonly name: string;
  readonly namespace: string;
  readonly sectionName?: string;
}

export interface EndpointOutput {
  readonly state: "ready" | "pending";
  /** True when a TLS client verified the chain and the name of every host. */
  readonly verified: boolean;
  /** The first host's URL. */
  readonly url: string;
  readonly urls: Readonly<Record<string, string>>;
}

export interface AddonOutput {
  readonly version?: string;
  readonly namespace?: string;
}

export interface IdentityOutput {
  readonly clientId: string;
  readonly principalId: string;
  readonly tenantId: string;
  /** The ServiceAccount that may use it, as namespace/name. The app creates it, with these annotations. */
  readonly serviceAccount: string;
  readonly serviceAccountAnnotations: Readonly<Record<string, string>>;
  /** Only a pod with these labels is given a token. */
  readonly podLabels: Readonly<Record<string, string>>;
}

export interface GrantOutput {
  /** The principal's object ID. */
  readonly principal: string;
  /** A built-in role's name, or any other's GUID. */
  readonly role: string;
  /** The ID of the resource that the role is on. */
  readonly scope: string;
  /** True once a pod has used the role, which `prove: true` asks for. Otherwise it is only assigned. */
  readonly proved?: boolean;
}

/** What a team's `Site` needs to know of the platform, which it may not read in the cluster. */
export interface TeamsOutput {
  /** By edge: the hosts of each namespace, and the edge's `probe`. */
  readonly edges: Readonly<
    Record<string, { readonly hosts: Readonly<Record<string, readonly string[]>>; readonly probe: boolean | "ipv4" }>
  >;
  /** The ClusterIssuer of `https`, if it has one. */
  readonly issuer?: {
    readonly name: string;
    readonly group: string;
    readonly acme?: {
      readonly server: string;
      readonly challenge: "http-01" | "dns-01";
      /** In base64, as cert-manager has it. */
      readonly caBundle?: string;
      readonly skipTLSVerify?: boolean;
      /** The account's URL, which a CAA record may name. */
      readonly account?: string;
    };
  };
  readonly trustBundle?: string;
}

/** A part that the stack's settings do not ask for is absent. */
export interface StackOutputs {
  readonly schemaVersion: typeof SCHEMA_VERSION;
  readonly addons: Readonly<Record<string, AddonOutput>>;
  readonly edge?: EdgeOutput;
  readonly endpoint?: EndpointOutput;
  /** By name. `edge` and `endpoint` are the ones called `default`. */
  readonly edges?: Readonly<Record<string, EdgeOutput>>;
  readonly sites?: Readonly<Record<string, EndpointOutput>>;
  readonly clusterIssuer?: string;
  readonly teams?: TeamsOutput;
  readonly identities?: Readonly<Record<string, IdentityOutput>>;
  readonly grants?: readonly GrantOutput[];
}

/** What `pulumi stack output` prints in place of a secret. */
const HIDDEN = "[secret]";
const LARGEST_BYTES = 1024 * 1024;

const text = z.string().refine((value) => value !== HIDDEN);
const textMap = z.record(z.string(), text);

const siteParentSchema = z.object({
  group: text,
  kind: text,
  name: text,
  namespace: text,
  sectionName: text.optional(),
});
const edgeSchema = z.object({
  addresses: z.array(text),
  dnsRecords: z.array(z.object({ name: text, type: z.enum(["A", "AAAA", "CNAME"]), value: text })),
  parentRef: z.object({ name: text, namespace: text, sectionName: text }).optional(),
  ingressClass: text.optional(),
  siteParentRefs: z.record(z.string(), z.array(siteParentSchema)).optional(),
});
const endpointSchema = z.object({
  state: z.enum(["ready", "pending"]),
  verified: z.boolean(),
  url: text,
  urls: textMap,
});

const acmeSchema = z.object({
  server: text,
  challenge: z.enum(["http-01", "dns-01"]),
  caBundle: text.optional(),
  skipTLSVerify: z.boolean().optional(),
  account: text.optional(),
});
const teamsSchema = z.object({
  edges: z.record(
    z.string(),
    z.object({ hosts: z.record(z.string(), z.array(text)), probe: z.literal([true, false, "ipv4"]) }),
  ),
  issuer: z.object({ name: text, group: text, acme: acmeSchema.optional() }).optional(),
  trustBundle: text.optional(),
});

/** Unknown keys are dropped, not refused: a newer stack may export more. */
const outputsSchema: z.ZodType<StackOutputs> = z.object({
  schemaVersion: z.literal(SCHEMA_VERSION),
  addons: z.record(z.string(), z.object({ version: text.optional(), namespace: text.optional() })),
  edge: edgeSchema.optional(),
  endpoint: endpointSchema.optional(),
  edges: z.record(z.string(), edgeSchema).optional(),
  sites: z.record(z.string(), endpointSchema).optional(),
  clusterIssuer: text.optional(),
  teams: teamsSchema.optional(),
  identities: z
    .record(
      z.string(),
      z.object({
        clientId: text,
        principalId: text,
        tenantId: text,
        serviceAccount: text,
        serviceAccountAnnotations: textMap,
        podLabels: textMap,
      }),
    )
    .optional(),
  grants: z.array(z.object({ principal: text, role: text, scope: text, proved: z.boolean().optional() })).optional(),
});

/**
 * Checks a stack's outputs: a StackReference's, or what `pulumi stack output --json` prints, as text or as a file's
 * bytes. Throws an error that names each bad field.
 */
export function readOutputs(given: unknown): StackOutputs {
  const outputs = typeof given === "string" || given instanceof Uint8Array ? parseJson(given) : given;
  const version = valueAt(outputs, "schemaVersion");
  if (!isFields(outputs) || version === undefined) {
    throw new Failure(
      "bad-input",
      "These are not the outputs of a cluster-addons stack: they have no schemaVersion.",
      "check the stack's name, and that a pulumi up of it has succeeded.",
    );
  }
  if (typeof version === "number" && version > SCHEMA_VERSION) {
    throw new Failure(
      "bad-input",
      `The outputs have schemaVersion ${version}, and this reader knows ${SCHEMA_VERSION}.`,
      "upgrade cluster-addons in this project.",
    );
  }
  const parsed = outputsSchema.safeParse(outputs);
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.map(({ path, message }) => {
    const problem = valueAt(outputs, ...path) === HIDDEN ? "it is a secret; read it with --show-secrets" : message;
    return `  ${path.join(".")}: ${problem}`;
  });
  throw new Failure("bad-input", ["The stack's outputs cannot be used:", ...problems].join("\n"));
}

function parseJson(given: string | Uint8Array): unknown {
  const remedy = "give what pulumi stack output --json prints.";
  if (given.length > LARGEST_BYTES) throw new Failure("bad-input", "The outputs are larger than 1 MiB.", remedy);
  const json = decodeText(Buffer.from(given), "outputs");
  try {
    return JSON.parse(json);
  } catch {
    // The parser's own message quotes the text, which may hold a secret.
    throw new Failure("bad-input", "The outputs are not JSON.", remedy);
  }
}

export const RETRY_AFTER_SECONDS = 15;

/** An HTTP reply, for any server library. */
export interface PendingReply {
  readonly status: 503;
  readonly headers: Readonly<Record<string, string>>;
  readonly body: string;
}

/** What an app answers while the endpoint is pending. Undefined once it is ready, or if the stack has no HTTPS. */
export function pendingReply({ endpoint }: Pick<StackOutputs, "endpoint">): PendingReply | undefined {
  if (endpoint?.state !== "pending") return undefined;
  return {
    status: 503,
    headers: {
      "Retry-After": String(RETRY_AFTER_SECONDS),
      "Content-Type": "application/json",
      "Cache-Control": "no-store",
    },
    body: JSON.stringify({ error: "The HTTPS endpoint is not ready yet.", retry_after_seconds: RETRY_AFTER_SECONDS }),
  };
}
