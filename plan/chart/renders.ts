/** One release's renders in a run. Helm may take seconds, so it runs no more often than it must. */
import { isDeepStrictEqual } from "node:util";
import { digestOf } from "../../kube/digest";
import type { Fields } from "../../kube/fields";
import type { Capabilities, Rendering } from "../../sources/chart/chart";
import type { Draws } from "./draws";

export interface RenderArgs {
  readonly capabilities: Capabilities;
  readonly isUpgrade: boolean;
  /** In place of the release's secret values. */
  readonly secret?: Fields;
}

export class Renders {
  private readonly made = new Map<string, Promise<Rendering>>();
  private readonly repeated = new Map<string, Promise<Rendering>>();

  constructor(private readonly runHelm: (args: RenderArgs) => Promise<Rendering>) {}

  once(args: RenderArgs): Promise<Rendering> {
    return this.kept(this.made, args);
  }

  async twice(args: RenderArgs): Promise<Draws> {
    const asked = this.once(args);
    const others = [...this.made.values()].filter((render) => render !== asked);
    const [first, earlier] = await Promise.all([asked, Promise.allSettled(others)]);
    // Another run has given the very same, so the chart draws nothing.
    const isSteady = earlier.some((other) => other.status === "fulfilled" && isDeepStrictEqual(other.value, first));
    return { first, second: isSteady ? first : await this.kept(this.repeated, args) };
  }

  private kept(renders: Map<string, Promise<Rendering>>, args: RenderArgs): Promise<Rendering> {
    const key = digestOf(args);
    const render = renders.get(key) ?? this.runHelm(args);
    renders.set(key, render);
    return render;
  }
}
