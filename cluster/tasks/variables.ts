/** How a task travels to the runner: as JSON in its environment. */
import { textAt } from "../../kube/fields";

export const TASK_VARIABLE = "CLUSTER_ADDONS_TASK";

/** Windows allows 32,767 characters in one variable, and Linux 128 kB. A longer task goes on in `_2`, `_3` and so on. */
const LONGEST_VALUE = 32_000;

function variableAt(index: number): string {
  return index === 0 ? TASK_VARIABLE : `${TASK_VARIABLE}_${index + 1}`;
}

export function toVariables(json: string): Record<string, string> {
  // By code points, so that no character is cut in two.
  const pieces = json.match(new RegExp(`.{1,${LONGEST_VALUE}}`, "gsu")) ?? [];
  return Object.fromEntries(pieces.map((piece, index) => [variableAt(index), piece]));
}

/** Undefined where there is no task. */
export function fromVariables(environment: unknown): string | undefined {
  const pieces: string[] = [];
  for (;;) {
    const piece = textAt(environment, variableAt(pieces.length));
    if (piece === undefined) return pieces.length > 0 ? pieces.join("") : undefined;
    pieces.push(piece);
  }
}
