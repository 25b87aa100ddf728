/** Plans a preview in which stand-ins take the place of Outputs that are not known yet. */
import { PHASES } from "../addons/descriptor";
import type { AddonSettings } from "../config/addons";
import { holdsStandIn, withoutStandIns, withStandInNamed } from "../config/output-values";
import type { Settings } from "../config/settings";
import { Failure } from "../errors/failure";
import { nameOf } from "../kube/object";
import type { Plan } from "./stack";

/** A stand-in is text. Where a chart wants a number or a map in its place, the chart's default is the nearest guess. */
export async function planWithStandIns(
  settings: Settings,
  load: (settings: Settings) => Promise<Plan>,
  warn: (line: string) => void,
): Promise<Plan> {
  const charts = Object.entries(settings.addons).flatMap(([name, entry]) =>
    typeof entry === "object" && holdsStandIn(JSON.stringify([entry.values, entry.secretValues]))
      ? [{ name, entry }]
      : [],
  );
  const attempt = async ([leftOut = [], ...others]: readonly (typeof charts)[]): Promise<Plan> => {
    const known = Object.fromEntries(leftOut.map(({ name, entry }) => [name, withKnownValues(entry)]));
    try {
      const plan = await load({ ...settings, addons: { ...settings.addons, ...known } });
      for (const { name } of leftOut)
        warn(
          `Some values of ${name} are Outputs that are not known yet. Text in their place did not do, so this preview leaves them out.`,
        );
      return plan;
    } catch (error) {
      if (others.length === 0 || !(error instanceof Failure)) throw error;
      return attempt(others);
    }
  };
  // Those of no chart, of one, or of all. If that fails too, the stand-ins are not the cause.
  const plan = await attempt([[], ...charts.map((chart) => [chart]), ...(charts.length > 1 ? [charts] : [])]);
  refuseUnknownNames(plan);
  return plan;
}

function withKnownValues(entry: AddonSettings): AddonSettings {
  const { values = {}, secretValues = {} } = entry;
  return { ...entry, values: withoutStandIns(values), secretValues: withoutStandIns(secretValues) };
}

function refuseUnknownNames({ addons }: Plan): void {
  const names = addons.flatMap((addon) => PHASES.flatMap((phase) => addon.objectsIn(phase).map(nameOf)));
  const unknown = names.find(holdsStandIn);
  if (unknown === undefined) return;
  throw new Failure(
    "bad-input",
    `${withStandInNamed(unknown)} is named after an Output that is not known yet. Nothing was changed.`,
    "give a plain value for whatever names an object.",
  );
}
