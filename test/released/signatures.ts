// The types that the release exports, written out in full, so that they refer to nothing in the package.
import type * as pulumi from "@pulumi/pulumi";

export type ClusterAddonsArgs = {
  placement?: {
    pool?: string;
    tolerations?: (
      | string
      | {
          key?: string;
          operator?: "Equal" | "Exists";
          value?: string;
          effect?: "NoSchedule" | "PreferNoSchedule" | "NoExecute";
          tolerationSeconds?: number;
        }
    )[];
    nodeSelector?: {
      [key: string]: string;
    };
  };
  timeoutSeconds?: number;
  addons?: {
    [key: string]:
      | boolean
      | {
          manifest?: string;
          sha256?: string;
          version?: string;
          namespace?: string;
          dependsOn?: string[];
          placement?:
            | false
            | {
                pool?: string;
                tolerations?: (
                  | string
                  | {
                      key?: string;
                      operator?: "Equal" | "Exists";
                      value?: string;
                      effect?: "NoSchedule" | "PreferNoSchedule" | "NoExecute";
                      tolerationSeconds?: number;
                    }
                )[];
                nodeSelector?: {
                  [key: string]: string;
                };
              };
          timeoutSeconds?: number;
          patches?: {
            target: {
              kind: string;
              name?: string;
              namespace?: string;
            };
            patch:
              | string
              | {
                  [key: string]: unknown;
                };
          }[];
          replicas?: number;
          existing?: boolean;
          adopt?: boolean;
          gatewayApi?: boolean;
          excludedNamespaces?: string[];
        };
  };
  imageRegistry?: string;
  preflight?: boolean;
  cluster:
    | {
        context: string;
        aks?: undefined;
      }
    | {
        aks: {
          name: pulumi.Input<string>;
          resourceGroup: pulumi.Input<string>;
          subscriptionId?: string;
          login?: "azurecli" | "azd" | "spn" | "msi" | "workloadidentity" | "azurepipelines";
          subnetId?: pulumi.Input<string>;
          grantSubnetRole?: boolean;
        };
        context?: undefined;
      };
  edge?: {
    patches?: {
      target: {
        kind: string;
        name?: string;
        namespace?: string;
      };
      patch:
        | string
        | {
            [key: string]: unknown;
          };
    }[];
    controller?: "envoy-gateway" | "ingress-nginx";
    gatewayClass?: string;
    ingressClass?: string;
    gateway?: string;
    listeners?: {
      http?: string;
      https?: string;
    };
    ports?: {
      http?: number;
      https?: number;
    };
    serviceAnnotations?: {
      [key: string]: string;
    };
    ingressAnnotations?: {
      [key: string]: string;
    };
    dnsLabel?: string;
    allowedRouteNamespaces?: string[];
    probe?: boolean | "ipv4";
    publicIp?: {
      resourceGroup: pulumi.Input<string>;
      name?: pulumi.Input<string>;
      subscriptionId?: string;
      existing?: boolean;
      grantRole?: boolean;
    };
  };
  https?: {
    hosts?: string[];
    acme?: {
      server: string;
      email?: string;
      caBundle?: string;
      externalAccountBinding?: {
        keyID: string;
        keySecretRef: {
          name: string;
          key: string;
        };
      };
      challenge?: "http-01" | "dns-01";
      dns01?: {
        [key: string]: unknown;
      };
      secrets?: {
        [key: string]: {
          [key: string]: string;
        };
      };
    };
    issuerRef?: {
      name: string;
      kind?: string;
      group?: string;
    };
    secretName?: string;
    reuseSecret?: string;
    trustBundle?: string;
    waitForDns?: boolean;
    routes?: {
      namespace: string;
      service: string;
      port: number;
      host?: string;
      path?: string;
    }[];
    azureDns?: {
      zone: pulumi.Input<string>;
      resourceGroup: pulumi.Input<string>;
      subscriptionId?: string;
    };
  };
  identities?: {
    [key: string]: {
      serviceAccount: string;
      resourceGroup: pulumi.Input<string>;
      subscriptionId?: string;
    };
  };
  grants?: readonly (
    | {
        storageAccount: pulumi.Input<string>;
        storageResourceGroup: pulumi.Input<string>;
        container?: pulumi.Input<string>;
        role?: string;
        principalType?: "ServicePrincipal" | "User" | "Group";
        subscriptionId?: string;
        importId?: string;
        to: pulumi.Input<string>;
        name?: string;
      }
    | {
        registry: pulumi.Input<string>;
        registryResourceGroup: pulumi.Input<string>;
        role?: string;
        principalType?: "ServicePrincipal" | "User" | "Group";
        subscriptionId?: string;
        importId?: string;
        to: pulumi.Input<string>;
        name?: string;
      }
  )[];
  kubeconfig?: pulumi.Input<string>;
};

export type GrantInput =
  | {
      storageAccount: pulumi.Input<string>;
      storageResourceGroup: pulumi.Input<string>;
      container?: pulumi.Input<string>;
      role?: string;
      principalType?: "ServicePrincipal" | "User" | "Group";
      subscriptionId?: string;
      importId?: string;
      to: pulumi.Input<string>;
      name?: string;
    }
  | {
      registry: pulumi.Input<string>;
      registryResourceGroup: pulumi.Input<string>;
      role?: string;
      principalType?: "ServicePrincipal" | "User" | "Group";
      subscriptionId?: string;
      importId?: string;
      to: pulumi.Input<string>;
      name?: string;
    };

export type StorageGrantArgs = {
  principalId: pulumi.Input<string>;
  storageAccount: pulumi.Input<string>;
  storageResourceGroup: pulumi.Input<string>;
  container?: pulumi.Input<string>;
  role?: string;
  principalType?: "ServicePrincipal" | "User" | "Group";
  subscriptionId?: string;
  importId?: string;
};

export type RegistryGrantArgs = {
  principalId: pulumi.Input<string>;
  registry: pulumi.Input<string>;
  registryResourceGroup: pulumi.Input<string>;
  role?: string;
  principalType?: "ServicePrincipal" | "User" | "Group";
  subscriptionId?: string;
  importId?: string;
};

export type ObjectRef = {
  apiVersion: string;
  kind: string;
  name: string;
  namespace?: string;
};

export type Placement = {
  tolerations: readonly {
    key?: string;
    operator?: "Equal" | "Exists";
    value?: string;
    effect?: "NoSchedule" | "PreferNoSchedule" | "NoExecute";
    tolerationSeconds?: number;
  }[];
  nodeSelector: {
    [key: string]: string;
  };
};

export type Toleration = {
  key?: string;
  operator?: "Equal" | "Exists";
  value?: string;
  effect?: "NoSchedule" | "PreferNoSchedule" | "NoExecute";
  tolerationSeconds?: number;
};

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
export interface Attachment {
  readonly parentRef?: ParentRef;
  readonly ingressClass?: string;
}
export interface EdgeOutput extends Attachment {
  readonly addresses: readonly string[];
  readonly dnsRecords: readonly DnsRecord[];
}
export interface EndpointOutput {
  readonly state: "ready" | "pending";
  readonly verified: boolean;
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
  readonly serviceAccount: string;
  readonly serviceAccountAnnotations: Readonly<Record<string, string>>;
  readonly podLabels: Readonly<Record<string, string>>;
}
export interface GrantOutput {
  readonly principal: string;
  readonly role: string;
  readonly scope: string;
}
export interface StackOutputs {
  readonly schemaVersion: 1;
  readonly addons: Readonly<Record<string, AddonOutput>>;
  readonly edge?: EdgeOutput;
  readonly endpoint?: EndpointOutput;
  readonly clusterIssuer?: string;
  readonly identities?: Readonly<Record<string, IdentityOutput>>;
  readonly grants?: readonly GrantOutput[];
}
export interface PendingReply {
  readonly status: 503;
  readonly headers: Readonly<Record<string, string>>;
  readonly body: string;
}
export interface ClusterAddonsOutputs {
  readonly schemaVersion: 1;
  readonly addons: Readonly<Record<string, pulumi.Output<AddonOutput>>>;
  readonly edge?: pulumi.Output<EdgeOutput>;
  readonly endpoint?: pulumi.Output<EndpointOutput>;
  readonly clusterIssuer?: pulumi.Output<string>;
  readonly identities?: Readonly<Record<string, pulumi.Output<IdentityOutput>>>;
  readonly grants?: readonly pulumi.Output<GrantOutput>[];
}
