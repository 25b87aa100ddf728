// Stand-in for cert-manager's controllers, for one Certificate over HTTP-01. It takes one step each second, by these rules:
// - After a failure it waits 1 h, doubling to 32 h. Issuing=True, set by anybody, bypasses that wait but not the count.
// - A failed request is replaced only if it failed strictly before Issuing's time, in whole seconds. If not, the
//   Certificate fails again with no new Order. A time in the future therefore makes it order without any back-off.
// - A retry reuses the names of the request and the Order. A host that the CA has validated gets no Challenge.
// - One failed Challenge makes the Order invalid, with no reason of its own. The other Challenges go on, and are kept.
// - A solver pod that is gone is made again. One that has ended is not.

import { listAt, numberAt, textAt, textsAt } from "../../../kube/fields";
import type { KubeObject } from "../../../kube/object";
import { condition, object } from "../fixtures/objects";
import { AcmeCa } from "./acme-ca";
import type { ApiServer } from "./api-server";
import { CERT_MANAGER_KINDS } from "./served-kinds";

const HOUR_MS = 3_600_000;
const ACME_API = "acme.cert-manager.io/v1";
export const RUNNING = { phase: "Running", conditions: [condition("Ready", "True")] };

const stateOf = (target: KubeObject) => textAt(target, "status", "state");
const timeAt = (root: unknown, ...path: string[]) => Date.parse(textAt(root, ...path) ?? "");

export class CertManager {
  readonly ca: AcmeCa;
  /** The status of each new solver pod. */
  solverStatus: (host: string) => object = () => RUNNING;
  /** Why cert-manager's own check of a host fails, if it does. Until it passes, the CA is not asked. */
  selfCheck: (host: string) => string | undefined = () => undefined;
  /** Makes an Order invalid although its Challenges passed, as a CAA record can. */
  ordersEndInvalid = false;

  constructor(private readonly api: ApiServer) {
    this.ca = new AcmeCa(api.clock);
    api.serve(CERT_MANAGER_KINDS).clock.every(1000, () => {
      for (const challenge of api.all("Challenge")) this.solve(challenge);
      for (const certificate of api.all("Certificate")) this.reconcile(certificate);
    });
  }

  private reconcile(certificate: KubeObject) {
    const conditionOf = (type: string) =>
      listAt(certificate, "status", "conditions").find((found) => textAt(found, "type") === type);
    if (textAt(conditionOf("Ready"), "status") === "True" && !conditionOf("Issuing")) return;
    if (textAt(conditionOf("Issuing"), "status") !== "True") return this.trigger(certificate);
    const [request] = this.api.all("CertificateRequest");
    if (!request) return this.request(certificate);
    const failedAt = timeAt(request, "status", "failureTime");
    if (failedAt < timeAt(conditionOf("Issuing"), "lastTransitionTime")) return this.api.remove(request);
    if (failedAt) return this.fail(certificate);
    this.advance(certificate, request);
  }

  private setIssuing(certificate: KubeObject, issuing: object, more = {}) {
    const stamp = {
      observedGeneration: certificate.metadata.generation,
      lastTransitionTime: this.api.clock.timestamp(),
    };
    const ready = condition("Ready", "False", "DoesNotExist", "Issuing certificate as Secret does not exist");
    this.api.update(certificate, {
      status: { conditions: [ready, issuing].map((one) => ({ ...one, ...stamp })), ...more },
    });
  }

  private trigger(certificate: KubeObject) {
    const backOff = Math.min(2 ** ((numberAt(certificate, "status", "failedIssuanceAttempts") ?? 1) - 1), 32) * HOUR_MS;
    if (this.api.clock.timeOfDay() < timeAt(certificate, "status", "lastFailureTime") + backOff) return;
    this.setIssuing(certificate, condition("Issuing", "True", "DoesNotExist"));
  }

  private fail(certificate: KubeObject) {
    this.setIssuing(certificate, condition("Issuing", "False", "Failed", "The certificate request has failed"), {
      lastFailureTime: this.api.clock.timestamp(),
      failedIssuanceAttempts: (numberAt(certificate, "status", "failedIssuanceAttempts") ?? 0) + 1,
    });
  }

  private create(owner: KubeObject, apiVersion: string, kind: string, suffix: string, { metadata = {}, ...rest }) {
    const { namespace, name, uid } = owner.metadata;
    const owned = { metadata: { ...metadata, ownerReferences: [{ kind: owner.kind, name, uid }] }, ...rest };
    return this.api.put(object(apiVersion, kind, `${namespace}/${name}-${suffix}`, owned));
  }

  private request(certificate: KubeObject) {
    const revision = String((numberAt(certificate, "status", "revision") ?? 0) + 1);
    const request = this.create(certificate, "cert-manager.io/v1", "CertificateRequest", revision, {
      metadata: { annotations: { "cert-manager.io/certificate-revision": revision } },
      spec: { issuerRef: { name: textAt(certificate, "spec", "issuerRef", "name") } },
      status: { conditions: [condition("Approved", "True"), condition("Ready", "False", "Pending")] },
    });
    const dnsNames = textsAt(certificate, "spec", "dnsNames");
    const problem = this.ca.order(dnsNames);
    const order = this.create(request, ACME_API, "Order", "order", {
      spec: { dnsNames },
      status: problem
        ? { state: "errored", reason: `Failed to create Order: ${problem}` }
        : { state: "pending", url: "https://ca.example.test/order/1" },
    });
    for (const dnsName of dnsNames.filter((host) => !problem && !this.ca.validated.has(host))) {
      this.create(order, ACME_API, "Challenge", dnsName, { spec: { dnsName }, status: { state: "pending" } });
    }
  }

  private solve(challenge: KubeObject) {
    if (stateOf(challenge) !== "pending") return;
    const host = textAt(challenge, "spec", "dnsName") ?? "";
    const solver = this.api.find("Pod", `${challenge.metadata.name}-solver`);
    if (!solver) {
      const metadata = { labels: { "acme.cert-manager.io/http01-solver": "true" } };
      return void this.create(challenge, "v1", "Pod", "solver", { metadata, status: this.solverStatus(host) });
    }
    const running = textAt(solver, "status", "phase") === "Running";
    const unreachable = running ? this.selfCheck(host) : "wrong status code '503', expected '200'";
    if (unreachable) {
      const reason = `Waiting for HTTP-01 challenge propagation: ${unreachable}`;
      return void this.api.update(challenge, { status: { reason } });
    }
    const problem = this.ca.validate(host);
    const reason = problem ? `Error accepting authorization: ${problem}` : "Successfully authorized domain";
    this.api.update(challenge, { status: { state: problem ? "invalid" : "valid", reason } });
    this.api.remove(solver);
  }

  private advance(certificate: KubeObject, request: KubeObject) {
    const [order] = this.api.all("Order");
    if (!order) return;
    if (stateOf(order) !== "pending") {
      const conditions = [condition("Ready", "False", "Failed", `order is in "${stateOf(order)}" state`)];
      return void this.api.update(request, { status: { failureTime: this.api.clock.timestamp(), conditions } });
    }
    const states = this.api.all("Challenge").map(stateOf);
    if (!states.includes("invalid") && states.includes("pending")) return;
    if (states.includes("invalid") || this.ordersEndInvalid) {
      return void this.api.update(order, { status: { state: "invalid" } });
    }
    this.api.remove(request);
    this.api.update(certificate, {
      status: {
        conditions: [{ ...condition("Ready", "True", "Ready"), observedGeneration: certificate.metadata.generation }],
        revision: (numberAt(certificate, "status", "revision") ?? 0) + 1,
        notAfter: this.api.clock.timestamp(90 * 24 * HOUR_MS),
        lastFailureTime: null,
        failedIssuanceAttempts: null,
      },
    });
  }
}
