/** What the gate needs to know about an ACME issuer. */

import * as z from "zod";
import { isLetsEncrypt } from "../../config/https";
import type { KubeObject } from "../../kube/object";
import { isKind } from "../../kube/views";
import type { AcmeServer } from "../wait/network";

export type ValidationMethod = "http-01" | "dns-01";

export interface AcmeIssuer {
  readonly api: AcmeServer;
  readonly isLetsEncrypt: boolean;
  /** Those of all its solvers. */
  readonly methods: readonly ValidationMethod[];
  /** Known once it has registered. */
  readonly accountUri?: string;
}

const issuerSchema = z.object({
  spec: z.object({
    acme: z.object({
      server: z.string().default(""),
      caBundle: z.string().optional(),
      skipTLSVerify: z.boolean().optional(),
      solvers: z.array(z.object({ http01: z.object({}).optional() })).default([]),
    }),
  }),
  status: z.object({ acme: z.object({ uri: z.string().optional() }).optional() }).optional(),
});

/** Undefined for any other kind of issuer. */
export function acmeOf(issuer: KubeObject | undefined): AcmeIssuer | undefined {
  if (!isKind(issuer, "Issuer", "ClusterIssuer") || !issuer.spec?.acme) return undefined;
  const { spec, status } = issuerSchema.parse(issuer);
  const { solvers, ...api } = spec.acme;
  const methods = [...new Set(solvers.map(({ http01 }): ValidationMethod => (http01 ? "http-01" : "dns-01")))];
  return { api, isLetsEncrypt: isLetsEncrypt(api.server), methods, accountUri: status?.acme?.uri };
}
