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
