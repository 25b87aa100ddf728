/**
 * Writes to the table that Pulumi draws in a terminal. Pulumi puts a Command's last line in the table's last column, which
 * the types and names push off the screen. But it adds a row at the table's end for a status about a URN that it does
 * not know, with that URN's type in the first column. Such a row is no resource: it is in no plan, state or summary.
 */
import { spawnSync } from "node:child_process";
import * as pulumi from "@pulumi/pulumi";

let isDrawn: boolean | undefined;
let rows = 0;
let hidesOnError = false;

/**
 * Pulumi does not tell a program how it shows the run. But they share their terminal, which Pulumi keeps in raw mode
 * only while it draws the table: not with --non-interactive, --diff or --json, in CI, or into a pipe.
 */
export function isTableDrawn(): boolean {
  if (!pulumi.runtime.hasEngine() || process.platform === "win32") return false;
  isDrawn ??= /\s-isig\s/.test(spawnSync("/bin/sh", ["-c", "stty -a </dev/tty"], { encoding: "utf8" }).stdout ?? "");
  return isDrawn;
}

export function addRow(text: string): Promise<void> {
  return showStatus(
    `urn:pulumi:${pulumi.getStack()}::${pulumi.getProject()}::${typeShowing(text, rows++)}::`,
    "notice",
  );
}

/** The number stands where a parent's type would, so it is not shown, and equal texts get a row each. */
function typeShowing(text: string, number: number): string {
  const type = text
    // Pulumi's markup for colours, on whose unknown words it panics.
    .replaceAll("<{%", "<{ %")
    // `$` and `::` separate a URN's parts. Markup between two colons prints nothing, so an IPv6 address can be copied.
    .replaceAll("$", "﹩")
    .replace(/:(?=:)/g, ":<{%reset%}>");
  return `row${number}$${type} `;
}

/**
 * After a failure's message, Pulumi lists all of the stack's outputs as if they had been removed, which scrolls the message
 * away. It lists those of the last stack row that it has heard of, so this adds one that has none. The state keeps them.
 */
export function hideOutputs(): Promise<void> {
  const [stack, project] = [pulumi.getStack(), pulumi.getProject()];
  return showStatus(`urn:pulumi:${stack}::${project}-failed::pulumi:pulumi:Stack::${project}-${stack}`, "failed");
}

/** For an error that ends the program. One that the caller catches hides nothing. */
export function hideOutputsOnError(): void {
  if (hidesOnError || !isTableDrawn()) return;
  hidesOnError = true;
  // Pulumi's own listeners report the error, and set the exit code.
  process.prependOnceListener("uncaughtException", () => void hideOutputs());
  process.prependOnceListener("unhandledRejection", () => void hideOutputs());
}

function showStatus(urn: string, status: string): Promise<void> {
  return pulumi.log.info(status, new pulumi.DependencyResource(urn), undefined, true);
}
