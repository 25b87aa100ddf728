/** Follows secret settings into every resource, output and error that they reach. */
import * as pulumi from "@pulumi/pulumi";
import { textAt } from "../kube/fields";
import type { SecretLandings } from "../plan/secret-landings";
import type { ClusterAddonsOutputs } from "./cluster-addons";
import { markSecrets, type SecretFinder } from "./secret-marks";

/** `root` is the name of the component whose children it marks. */
export function markLandings(root: string, landings: SecretLandings): pulumi.ResourceTransformation {
  return markSecrets(finderOf(root, landings));
}

export function redacted(error: unknown, landings: SecretLandings): unknown {
  if (error instanceof Error) error.message = landings.redact(error.message);
  return error;
}

function finderOf(root: string, landings: SecretLandings): SecretFinder {
  return {
    inObject({ type, name, props }) {
      const fields = landings.fieldsOf({
        part: name.slice(`${root}-`.length, name.indexOf("/")),
        kind: type.replace(/.*:/, ""),
        name: textAt(props, "metadata", "name"),
        namespace: textAt(props, "metadata", "namespace"),
      });
      return {
        // A spec that is known only later may turn out to hold one.
        carries: fields.length > 0 || pulumi.Output.isInstance(props.spec),
        isSecret: (value, path) =>
          fields.some((field) => field.length === path.length && field.every((key, at) => key === path[at])) ||
          (typeof value === "string" && landings.holdsSecret(value)),
      };
    },
    isInAssignment: (assignment) => landings.isInAssignment(assignment),
  };
}

export function markOutputs(outputs: ClusterAddonsOutputs, landings: SecretLandings): ClusterAddonsOutputs {
  const hide = <T>(output: pulumi.Output<T>): pulumi.Output<T> =>
    // An output that is derived from a secret one is secret.
    output
      .apply<string>((value) => (landings.isInValue(value) ? pulumi.secret("") : pulumi.output("")))
      .apply(() => output);
  const hideEach = <T>(named: Readonly<Record<string, pulumi.Output<T>>>): Record<string, pulumi.Output<T>> =>
    Object.fromEntries(Object.entries(named).map(([name, output]) => [name, hide(output)]));
  const { addons, edge, endpoint, edges, sites, clusterIssuer, teams } = outputs;
  return {
    ...outputs,
    addons: hideEach(addons),
    ...(edges && { edges: hideEach(edges) }),
    ...(sites && { sites: hideEach(sites) }),
    ...(edge && { edge: hide(edge) }),
    ...(endpoint && { endpoint: hide(endpoint) }),
    ...(teams && { teams: hide(teams) }),
    ...(clusterIssuer && { clusterIssuer: hide(clusterIssuer) }),
  };
}
