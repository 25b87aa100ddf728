/** CPU, memory and pod count, as a pod asks for them or a node has them. */

export const RESOURCES = ["cpu", "memory", "pods"] as const;
export type Resource = (typeof RESOURCES)[number];

/** In thousandths of a CPU, bytes and pods. */
export type Amounts = Readonly<Record<Resource, number>>;

export function amountsOf(amount: (resource: Resource) => number): Amounts {
  return { cpu: amount("cpu"), memory: amount("memory"), pods: amount("pods") };
}

export const NOTHING = amountsOf(() => 0);

export function plus(a: Amounts, b: Amounts, times = 1): Amounts {
  return amountsOf((resource) => a[resource] + b[resource] * times);
}

export function total(all: readonly Amounts[]): Amounts {
  return all.reduce((sum, amounts) => plus(sum, amounts), NOTHING);
}

/** Never below zero: a node with too much CPU requested still takes a pod that asks for none. */
export function minus(a: Amounts, b: Amounts): Amounts {
  return amountsOf((resource) => Math.max(0, a[resource] - b[resource]));
}

export function lacking(needed: Amounts, free: Amounts): Resource[] {
  return RESOURCES.filter((resource) => needed[resource] > free[resource]);
}

export function fitsIn(needed: Amounts, free: Amounts): boolean {
  return RESOURCES.every((resource) => needed[resource] <= free[resource]);
}

export function timesFitting(needed: Amounts, free: Amounts): number {
  const asked = RESOURCES.filter((resource) => needed[resource] > 0);
  return Math.min(...asked.map((resource) => Math.floor(free[resource] / needed[resource])));
}

/** Round what is needed up and what is free down, so that a shortage never reads as enough. */
export function formatAmounts({ cpu, memory, pods }: Amounts, round: (value: number) => number): string {
  return `${cpu}m CPU, ${round(memory / 2 ** 20)}Mi memory, ${pods} ${pods === 1 ? "pod" : "pods"}`;
}
