/** Values that the program may learn only later, or in a preview not at all. */
import * as pulumi from "@pulumi/pulumi";

/** Waits for an Output: in an update until its resource exists, in a preview until it is known or known not to be. */
export async function valueIfKnown<T>(output: pulumi.Output<T>): Promise<{ value: T } | undefined> {
  let known: { value: T } | undefined;
  // `apply` alone never calls back for an unknown value, whereas this promise resolves either way.
  await pulumi.isSecret(
    output.apply((value) => {
      known = { value };
    }),
  );
  return known;
}

/** The result of a lookup whose arguments may be Outputs. */
export interface LookupResult<T> {
  /** Absent in a preview that does not know a name that the lookup needs. */
  readonly known?: { readonly value: T };
  /** Depends on the resources that those names came from, so that replacing one of them replaces what uses this. */
  readonly output: pulumi.Output<T>;
}

export function isDeferred(value: unknown): value is pulumi.Output<unknown> | Promise<unknown> {
  return pulumi.Output.isInstance(value) || value instanceof Promise;
}
