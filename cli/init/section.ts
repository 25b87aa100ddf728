import type { Fields } from "../../kube/fields";
import { writeYaml } from "../../kube/yaml";

/** One top-level setting of the file that `init` writes. */
export interface Section {
  readonly key: string;
  /** Says what was found, and why the value follows from that. One line each. */
  readonly comment: readonly string[];
  /** Undefined where the default is right. */
  readonly value?: Fields;
  /** Lines that the user may want, which are written as comments below the value. */
  readonly examples?: readonly string[];
}

export function writeSections(sections: readonly Section[]): string {
  const linesOf = ({ key, comment, value, examples = [] }: Section): string[] => [
    ...comment.map((line) => `# ${line}`),
    ...(value
      ? writeYaml({ [`cluster-addons:${key}`]: value })
          .trimEnd()
          .split("\n")
      : []),
    ...examples.map((line) => `  # ${line}`),
  ];
  const blocks = sections.map(linesOf).filter(({ length }) => length > 0);
  return `config:\n${blocks.map((lines) => lines.map((line) => `  ${line}\n`).join("")).join("\n")}`;
}
