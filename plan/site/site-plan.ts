import { solvesInAzure } from "../../config/azure/rules";
import type { HttpsSettings } from "../../config/https";
import { Failure } from "../../errors/failure";
import { CERT_MANAGER_API } from "../../kube/kinds";
import type { Owner } from "../../kube/marks";
import { type KubeObject, type ObjectRef, refTo } from "../../kube/object";
import { claim, leaveWaitingToChecks } from "../../transforms/annotations";
import type { Placement } from "../../transforms/placement";
import { EDGE_NAME, type Edge } from "../edge/entrance";
import { namespacesFor } from "../namespaces";
import { acmeIssuer, issuerSecrets } from "./issuer";

/** Every object here is as it is applied. */
export interface HttpsPlan {
  readonly settings: HttpsSettings;
  readonly issuerSecrets: readonly KubeObject[];
  /** Absent where the user brings the issuer. */
  readonly issuer?: KubeObject;
  /** For an external issuer, `apiVersion` is `<group>/`: the cluster knows the version. */
  readonly issuerRef: ObjectRef;
  readonly certificate: KubeObject;
  /** The certificate's Secret, which cert-manager writes. */
  readonly secret: ObjectRef;
  /** A Secret of somebody else's that it starts as a copy of. */
  readonly reusedSecret?: ObjectRef;
  readonly routeNamespaces: readonly KubeObject[];
  readonly routes: readonly KubeObject[];
}

export function planHttps(settings: HttpsSettings, edge: Edge, solverPlacement: Placement, owner: Owner): HttpsPlan {
  const finish = (object: KubeObject): KubeObject => claim(leaveWaitingToChecks(object), owner, "https");
  const { acme, routes } = settings;
  const azureZone = solvesInAzure(settings) ? settings.azureDns : undefined;
  const issuer = acme && finish(acmeIssuer(acme, edge, solverPlacement, azureZone));
  const wanted = issuer ? { ...refTo(issuer), group: "cert-manager.io" } : settings.issuerRef;
  if (!wanted) throw new Failure("bad-input", "https needs acme or issuerRef.");
  const { name, kind, group } = wanted;
  return {
    settings,
    issuerSecrets: acme ? issuerSecrets(acme).map(finish) : [],
    issuer,
    issuerRef: {
      apiVersion: group === "cert-manager.io" ? CERT_MANAGER_API : `${group}/`,
      kind,
      name,
      ...(kind === "ClusterIssuer" ? {} : { namespace: edge.namespace }),
    },
    certificate: finish({
      apiVersion: CERT_MANAGER_API,
      kind: "Certificate",
      metadata: {
        name: EDGE_NAME,
        namespace: edge.namespace,
        // In the foreground, deleting it would hang on a Challenge's finalizer wherever cert-manager is broken.
        annotations: { "pulumi.com/deletionPropagationPolicy": "background" },
      },
      spec: {
        secretName: settings.secretName,
        dnsNames: [...settings.hosts].sort(), // Before 1.18 the default is to keep the key, and to stall on a reused one of another type.
        privateKey: { rotationPolicy: "Always" },
        issuerRef: { name, kind, group },
      },
    }),
    secret: secretAt(`${edge.namespace}/${settings.secretName}`),
    reusedSecret: settings.reuseSecret === undefined ? undefined : secretAt(settings.reuseSecret),
    // A route lives beside its Service, and the app may be deployed only after this stack.
    routeNamespaces: namespacesFor(routes.map(({ namespace }) => namespace)).map(finish),
    routes: routes.map((route) => finish(edge.routeTo(route))),
  };
}

function secretAt(location: string): ObjectRef {
  const [namespace, name = ""] = location.split("/");
  return { apiVersion: "v1", kind: "Secret", namespace, name };
}

export function httpsObjects(plan: HttpsPlan): KubeObject[] {
  const { issuerSecrets, issuer, certificate, routeNamespaces, routes } = plan;
  return [...issuerSecrets, ...(issuer ? [issuer] : []), certificate, ...routeNamespaces, ...routes];
}
