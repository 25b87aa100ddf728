import { JOB } from "../kube/kinds";
import { groupKind } from "../kube/object";
import type { BuiltIn } from "./descriptor";

export const envoyGateway: BuiltIn = {
  name: "envoy-gateway",
  namespace: "envoy-gateway-system",
  defaultVersion: "v1.9.1",
  pins: new Map([
    ["v1.9.1", "72b3971364f172eb0b9636c7142cc84ff695467bc065897958bde85a3c06cfd5"],
    ["v1.9.0", "a83dea73466ee6528f0d23f86d36573fbf1f305c822d986a63e262e32594481a"],
    ["v1.6.7", "9a250c698d78b92c670d9d2bd6bd54615f1dee41ddd520ece9704edf63088df8"],
  ]),
  // Its Gateway API CRDs use CEL's format library.
  oldestKubernetes: new Map([
    ["v1.9.1", "1.32"],
    ["v1.9.0", "1.32"],
  ]),
  url: (version) => `https://github.com/envoyproxy/gateway/releases/download/${version}/install.yaml`,
  ownSettings: {},
  requires: [],
  // It brings the Gateway API's CRDs itself.
  watchesGatewayApi: false,
  probe: undefined,
  probeCreates: [],
  admits: undefined,
  webhookSecret: undefined,
  signedSecrets: {
    names: ["envoy-gateway", "envoy", "envoy-rate-limit"],
    writer: "envoy-gateway",
    overwriteFlag: "--overwrite",
  },
  // A controller that stops does not release the Lease, so its successor waits 15 s before it replaces the proxies.
  lease: "5b9825d2.gateway.envoyproxy.io",
  neededFlags: [],
  finalizers: undefined,
  warning: undefined,
  releaseWarnings: new Map([
    [
      "v1.9.0",
      "Upstream says to skip Envoy Gateway v1.9.0: one missing Secret or endpoint can stop all of a proxy's cluster " +
        "updates, and it has CVE-2026-47775. Remove addons.envoy-gateway.version to upgrade.",
    ],
  ]),
  // v1.9.1 changed how listeners ask for certificates. A running Envoy never gets the answer, and 15 s later serves
  // TLS without any, while it stays ready (envoyproxy/gateway#9918).
  handover: {
    from: "v1.9.0",
    controller: "envoy-gateway",
    proxies: "app.kubernetes.io/managed-by=envoy-gateway,app.kubernetes.io/component=proxy",
  },
  // certgen writes the Secret that the controller mounts. It needs the fail-open webhook, which comes before it.
  phaseOf: (object) => (groupKind(object) === JOB ? "setup" : undefined),
  reshape: undefined,
  adjust: undefined,
  checkExisting: undefined,
  checkChart: undefined,
};
