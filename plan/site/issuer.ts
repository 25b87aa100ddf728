import { certManager } from "../../addons/cert-manager";
import type { AzureDnsSettings } from "../../config/azure/sections";
import { type AcmeSettings, LETS_ENCRYPT } from "../../config/https";
import { sha256 } from "../../kube/digest";
import { fieldsAt, mergeAt } from "../../kube/fields";
import { CERT_MANAGER_API } from "../../kube/kinds";
import type { KubeObject } from "../../kube/object";
import { type Placement, placePodSpec } from "../../transforms/placement";
import type { Edge } from "../edge/entrance";

/** cert-manager reissues when the issuer's name changes, and never when only its server does. */
export function issuerNameFor(server: string): string {
  const known = Object.entries(LETS_ENCRYPT).find(([, url]) => url === server);
  return `cluster-addons-${known ? `letsencrypt-${known[0]}` : `acme-${sha256(server).slice(0, 10)}`}`;
}

/** `azureZone` is given where cert-manager solves DNS-01 there. `withAzureSolver` then completes the issuer. */
export function acmeIssuer(
  acme: AcmeSettings,
  edge: Edge,
  placement: Placement,
  azureZone?: AzureDnsSettings,
): KubeObject {
  const { server, email, caBundle, externalAccountBinding } = acme;
  const dns01 = azureZone
    ? { azureDNS: { hostedZoneName: azureZone.zone, resourceGroupName: azureZone.resourceGroup } }
    : acme.dns01;
  const name = issuerNameFor(server);
  return {
    apiVersion: CERT_MANAGER_API,
    kind: "ClusterIssuer",
    metadata: { name },
    spec: {
      acme: {
        server,
        privateKeySecretRef: { name: `${name}-account` },
        ...(email ? { email } : {}),
        ...(caBundle ? { caBundle: Buffer.from(caBundle).toString("base64") } : {}),
        ...(externalAccountBinding ? { externalAccountBinding } : {}),
        // cert-manager makes the solver's pods at run time, so only this template can place them.
        solvers: [dns01 ? { dns01 } : { http01: edge.solver({ spec: placePodSpec({}, placement) }) }],
      },
    },
  };
}

/** The part of cert-manager's `azureDNS` block that only Azure can tell. */
export interface AzureSolver {
  readonly subscriptionID: string;
  readonly managedIdentity: { readonly clientID: string };
}

export function withAzureSolver(issuer: KubeObject, solver: AzureSolver): KubeObject {
  const planned = fieldsAt(issuer, "spec", "acme", "solvers", 0);
  return mergeAt(issuer, ["spec", "acme"], { solvers: [mergeAt(planned, ["dns01", "azureDNS"], { ...solver })] });
}

/** A ClusterIssuer reads its credentials from cert-manager's own namespace, which does not exist before the first run. */
export function issuerSecrets({ secrets }: AcmeSettings): KubeObject[] {
  return Object.entries(secrets).map(([name, values]) => ({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name, namespace: certManager.namespace },
    data: Object.fromEntries(
      Object.entries(values).map(([key, value]) => [key, Buffer.from(value).toString("base64")]),
    ),
  }));
}
