// The faults of one install or one life: drawn from a seed, and each timed from the moment at which it can first do harm.

import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { hostsNumbering } from "../bench/settings";
import type { Sandbox } from "../sandbox";

export const HOSTS = hostsNumbering(4);
const IMAGES = [
  "cert-manager-controller",
  "cert-manager-webhook",
  "acmesolver",
  "envoyproxy/gateway",
  "envoyproxy/envoy",
];

const between = (min: number, max: number) => fc.integer({ min, max });
const halfOfTheTime = <T>(fault: fc.Arbitrary<T>) => fc.option(fault, { freq: 2, nil: undefined });

const FAULTS = fc
  .record({
    lateCaInjection: halfOfTheTime(fc.record({ seconds: between(5, 20) })),
    lateEdge: halfOfTheTime(fc.record({ seconds: between(5, 25) })),
    droppedValidation: halfOfTheTime(fc.record({ host: fc.constantFrom(...HOSTS) })),
    apiRestart: halfOfTheTime(fc.record({ after: between(0, 20), seconds: between(1, 5) })),
    slowPods: halfOfTheTime(fc.record({ image: fc.constantFrom(...IMAGES), seconds: between(3, 15) })),
  })
  .filter((faults) => Object.values(faults).some(Boolean));

export type Faults = typeof FAULTS extends fc.Arbitrary<infer Drawn> ? Drawn : never;

export function drawFaults(seed: number, installs: number): Faults[] {
  return fc.sample(FAULTS, { seed, numRuns: installs, unbiased: true });
}

/** A life also has a killed `up`. Both that and the API server's restart come in any of its steps. */
export interface LifeFaults extends Faults {
  apiRestartIn: number;
  killedUp: { step: number; percent: number };
}

/** The last of the `steps` is a destroy. */
export function drawLifeFaults(seed: number, lives: number, steps: number): LifeFaults[] {
  const killedUp = fc.record({ step: between(0, steps - 2), percent: between(0, 99) });
  const more = fc.sample(fc.record({ apiRestartIn: between(0, steps - 1), killedUp }), {
    seed,
    numRuns: lives,
    unbiased: true,
  });
  return drawFaults(seed, lives).map((faults, index) => ({ ...faults, ...more[index] }));
}

export function mostFailedValidations({ acme }: Sandbox): number {
  const failed = acme.validations().filter(({ ok }) => !ok);
  return Math.max(...HOSTS.map((host) => failed.filter((one) => one.host === host).length));
}

export function isBound({ kubelet }: Sandbox, image: string): boolean {
  return kubelet.placements().some(({ images }) => images.join().includes(image));
}

interface Run {
  hasCreated(): boolean;
  needsEdge(): boolean;
  ended: AbortSignal;
  onOutage?(over: Promise<unknown>): void;
}

/** Resolves, with the names of the faults that struck, once all have ended. Those that wait for their moment give up at `ended`. */
export async function injectFaults(sandbox: Sandbox, faults: Faults, run: Run): Promise<string[]> {
  const { kubelet, loadBalancer, acme } = sandbox;
  const { lateCaInjection, lateEdge, droppedValidation, apiRestart, slowPods } = faults;

  async function moment(hasCome: () => boolean): Promise<boolean> {
    while (!hasCome() && !run.ended.aborted) await sleep(100);
    return hasCome();
  }

  async function lasting(seconds: number, begins: () => boolean, end: () => unknown): Promise<boolean> {
    const struck = await moment(begins);
    if (struck) await sleep(seconds * 1000);
    await end();
    return struck;
  }

  function hold(image: string, seconds: number): Promise<boolean> {
    return lasting(seconds, () => isBound(sandbox, image), kubelet.hold(image));
  }

  async function closeEdge(seconds: number): Promise<boolean> {
    return lasting(seconds, run.needsEdge, await loadBalancer.close("outside", "reject"));
  }

  function dropValidation(host: string): Promise<boolean> {
    acme.failValidation(host, 1);
    return moment(() => acme.validations().some((validation) => validation.host === host));
  }

  async function restartApiServer(after: number, seconds: number): Promise<boolean> {
    if (!(await moment(run.hasCreated))) return false;
    await sleep(after * 1000);
    if (run.ended.aborted) return false;
    const over = sandbox.stopApiServer().then((restart) => lasting(seconds, () => true, restart));
    run.onOutage?.(over);
    return over;
  }

  const started = {
    lateCaInjection: lateCaInjection && hold("cainjector", lateCaInjection.seconds),
    lateEdge: lateEdge && closeEdge(lateEdge.seconds),
    droppedValidation: droppedValidation && dropValidation(droppedValidation.host),
    apiRestart: apiRestart && restartApiServer(apiRestart.after, apiRestart.seconds),
    slowPods: slowPods && hold(slowPods.image, slowPods.seconds),
  };
  const struck = await Promise.all(Object.values(started));
  return Object.keys(started).filter((_, index) => struck[index]);
}
