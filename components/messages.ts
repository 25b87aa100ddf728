import * as pulumi from "@pulumi/pulumi";
import { Failure } from "../errors/failure";
import { hideOutputsOnError } from "./progress-table";

/** Pulumi prints a stack trace for every error but a RunError. */
export async function withPlainErrors<T>(work: () => Promise<T>): Promise<T> {
  hideOutputsOnError();
  try {
    return await work();
  } catch (error) {
    throw error instanceof Failure ? plainError(error) : error;
  }
}

export function plainError({ message }: Failure): Error {
  hideOutputsOnError();
  // Pulumi inspects any error that has a stack, and Node 20 loops on the SDK's frames until memory runs out.
  return Object.assign(new pulumi.RunError(message), { stack: undefined });
}

export function warn(message: string): void {
  void pulumi.log.warn(message);
}

/** A line that is shown while the run goes on, and not in its summary. */
export function showProgress(line: string): void {
  void pulumi.log.info(line, undefined, undefined, true);
}
