/** Settings in which Azure's names may be Outputs, because the same program creates the things that they name. */
import * as pulumi from "@pulumi/pulumi";
import { targetTakesOutput } from "../../config/azure/grant-targets/table";
import { NOT_KNOWN_YET } from "../../config/azure/values";
import { Failure } from "../../errors/failure";
import { type Fields, isFields } from "../../kube/fields";
import { isDeferred, type LookupResult, valueIfKnown } from "../known";

const TAKES_OUTPUT = new RegExp(
  `^(${[
    "cluster\\.aks\\.(name|resourceGroup|subnetId)",
    "(edge|edges\\.[^.]+)\\.publicIp\\.(name|resourceGroup)",
    "(https|sites\\.[^.]+)\\.azureDns\\.(zone|resourceGroup)",
    "identities\\.[^.]+\\.resourceGroup",
    "grants\\.\\d+\\.to",
  ].join("|")})$`,
);

function takesOutput(path: string): boolean {
  const grantKey = /^grants\.\d+\.(.+)$/.exec(path)?.[1];
  return TAKES_OUTPUT.test(path) || (grantKey !== undefined && targetTakesOutput(grantKey));
}

/** Holds the settings, resolves the Outputs in them, and runs each lookup once the Outputs that it needs are known. */
export class DeferredSettings {
  private readonly outputs = new Map<string, pulumi.Output<unknown>>();
  private readonly values = new Map<string, unknown>();

  constructor(private readonly config: Fields) {}

  /** The settings as plain values. An Output reads as NOT_KNOWN_YET until `resolve` has learnt its value. */
  plain(): unknown {
    return this.walk(this.config, []);
  }

  /**
   * Waits for every Output: in an update until its resource exists, in a preview until it is known or known not to be.
   */
  async resolve(): Promise<void> {
    this.plain();
    const pending = [...this.outputs].map(async ([path, output]) => {
      const known = await valueIfKnown(output);
      if (known) this.values.set(path, known.value);
    });
    await Promise.all(pending);
  }

  isOutput(path: string): boolean {
    return this.outputs.has(path);
  }

  /** Runs `look` now, unless it needs an Output that is not known. `paths` are the settings that it reads. */
  async lookUp<T>(paths: readonly string[], look: () => Promise<T>): Promise<LookupResult<T>> {
    const read = [...this.outputs].filter(([path]) => paths.some((prefix) => `${path}.`.startsWith(`${prefix}.`)));
    const known = read.every(([path]) => this.values.has(path)) ? { value: await look() } : undefined;
    const sources = pulumi.all(read.map(([, output]) => output));
    return { known, output: sources.apply(async () => (known ? known.value : look())) };
  }

  private walk(value: unknown, path: readonly string[]): unknown {
    const key = path.join(".");
    if (isDeferred(value)) {
      if (!takesOutput(key)) {
        throw new Failure(
          "bad-input",
          `${key} is an Output or a promise. Nothing was changed.`,
          "give a plain value: it decides which resources there are.",
        );
      }
      if (!this.outputs.has(key)) this.outputs.set(key, pulumi.output(value));
      return this.values.has(key) ? this.values.get(key) : NOT_KNOWN_YET;
    }
    if (Array.isArray(value)) return value.map((item, index) => this.walk(item, [...path, String(index)]));
    if (!isFields(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, this.walk(item, [...path, name])]));
  }
}

/**
 * Undefined if the lookup is known to have found nothing. If a preview cannot tell yet, we assume that it will find
 * something.
 */
export function unlessAbsent<T>({ known, output }: LookupResult<T | undefined>): LookupResult<T> | undefined {
  const value = known?.value;
  if (known && value === undefined) return undefined;
  const present = output.apply((resolved): T => {
    if (resolved === undefined) throw new Error("A lookup that was unknown has resolved.");
    return resolved;
  });
  return { known: value === undefined ? undefined : { value }, output: present };
}
