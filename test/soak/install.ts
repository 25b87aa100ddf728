// One cold install to HTTPS under faults, by the product or by the plain program.
import { setTimeout as sleep } from "node:timers/promises";
import { valueAt } from "../../kube/fields";
import { keepTrying } from "../bench/floor";
import { onFreshSandbox, rounded } from "../bench/measure";
import { plainStack } from "../bench/plain-stack";
import { siteSettings } from "../bench/settings";
import { visitSite } from "../demo/visitor";
import type { Sandbox } from "../sandbox";
import { type Faults, HOSTS, injectFaults, isBound, mostFailedValidations } from "./faults";

export type Program = "product" | "plain";

export interface Outcome {
  /** Absent if all went well. */
  failure?: string;
  seconds: number;
  struck: string[];
  /** Of the host that had the most. */
  failedValidations: number;
  /** Of a life's polling client. */
  requests?: number;
  /** The runs of a life that a fault ended. */
  repeated?: string[];
}

const LONGEST_MS = 300_000;
/** The plain program ends before the proxy has the certificate, which is not held against it. */
const GRACE_MS = { product: 0, plain: 30_000 };

/** The plain program would wait for 10 minutes, and cert-manager for an hour. */
async function untilBackOff(sandbox: Sandbox, ended: AbortSignal): Promise<void> {
  while (!ended.aborted) {
    await sleep(2000);
    if (sandbox.acme.validations().every(({ ok }) => ok)) continue;
    const certificates = await keepTrying(() => sandbox.list("certificates"));
    if (certificates.some((certificate) => valueAt(certificate, "status", "lastFailureTime"))) return;
  }
}

export function install(program: Program, faults: Faults): Promise<Outcome> {
  return onFreshSandbox({ https: true }, async (sandbox) => {
    const settings = siteSettings(sandbox, HOSTS);
    const stack = await (program === "plain" ? plainStack(sandbox, HOSTS) : sandbox.stack("product", settings));
    const run = new AbortController();
    let created = false;
    const onOutput = (text: string) => (created ||= /kubernetes:\S+\/\S+ \S+ created/.test(text));
    const injected = injectFaults(sandbox, faults, {
      hasCreated: () => created,
      needsEdge: () => isBound(sandbox, "envoyproxy/envoy"),
      ended: run.signal,
    });
    const limit = setTimeout(() => run.abort("it had not ended after 5 minutes"), LONGEST_MS);
    const watched =
      program === "plain" && untilBackOff(sandbox, run.signal).then(() => run.abort("the Certificate is in back-off"));

    const { code, output, seconds } = await stack.up(["--skip-preview"], { signal: run.signal, onOutput });
    run.abort(/^\s*error: (.*)/m.exec(output)?.[1] ?? `Pulumi exited with ${code}`);
    clearTimeout(limit);
    const unserved = () =>
      keepTrying(() => visitSite(HOSTS, sandbox.acme.root), GRACE_MS[program]).catch(
        (error: Error) => `it succeeded, but HTTPS does not work: ${error.message}`,
      );
    const failure = code === 0 ? await unserved() : run.signal.reason;
    const [struck] = await Promise.all([injected, watched]);
    return { failure, seconds: rounded(seconds), struck, failedValidations: mostFailedValidations(sandbox) };
  });
}
