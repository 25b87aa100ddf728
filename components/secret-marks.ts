/** Marks the inputs of Kubernetes objects and Commands that hold a secret, or that would give one away. */
import * as pulumi from "@pulumi/pulumi";
import { fromVariables } from "../cluster/tasks/variables";
import type { Path } from "../config/secret-settings";
import { type Fields, isFields, valueAt } from "../kube/fields";
import { FIELDS_ANNOTATION } from "../kube/fingerprint";

export interface SecretFinder {
  /** For a Kubernetes resource: whether it is known to hold a secret, and which of its values are secret. */
  inObject(resource: pulumi.ResourceTransformationArgs): { readonly carries: boolean; readonly isSecret: SecretTest };
  isInAssignment(assignment: unknown): boolean;
}

/** A parent's transformation runs after its children's, so this one sees each object as it is applied. */
export function markSecrets(finder: SecretFinder): pulumi.ResourceTransformation {
  return (resource) => {
    const { type, props, opts } = resource;
    if (type === "command:local:Command") return { props: markCommand(props, finder), opts };
    if (type.startsWith("azure-native:") && props.tags)
      return { props: { ...props, tags: mark(props.tags, [], finder.inObject(resource).isSecret) }, opts };
    if (!type.startsWith("kubernetes:")) return undefined;
    let { carries, isSecret } = finder.inObject(resource);
    const marked = markFields(props, [], (value, path) => {
      const found = !/^(apiVersion|kind|metadata\.name(space)?)$/.test(path.join(".")) && isSecret(value, path);
      carries ||= found;
      return found;
    });
    // The live object repeats its values: a controller in the status, and kubectl in an annotation.
    const echoes: pulumi.CustomResourceOptions = { additionalSecretOutputs: ["metadata", "status"] };
    if (!carries) return { props: marked, opts };
    return { props: markFields(marked, [], isFingerprint), opts: pulumi.mergeOptions(opts, echoes) };
  };
}

/** A short secret could be found from an object's fingerprint, by trying every value. */
const isFingerprint: SecretTest = (_value, path) => path.length === 3 && path[2] === FIELDS_ANNOTATION;

function markCommand({ environment, triggers, ...rest }: pulumi.Inputs, finder: SecretFinder): pulumi.Inputs {
  const markTask = (variables: unknown): unknown => {
    const assignment: unknown = JSON.parse(fromVariables(variables) ?? "{}");
    // Whole objects may hold a secret that is too short to be told by its text.
    const holdsOne = valueAt(assignment, "task", "heldBack") !== undefined || finder.isInAssignment(assignment);
    return holdsOne ? pulumi.secret(variables) : variables;
  };
  const marked = environment && pulumi.output<Fields>(environment).apply(markTask);
  // Only a replacement stores a check's task again, which a task that has become secret needs.
  const all = Array.isArray(triggers) && [...triggers, pulumi.isSecret(pulumi.output(marked))];
  return {
    ...rest,
    environment: marked,
    // These are digests of the objects, from which a short secret could be found by trying every value.
    triggers: all ? all.map((trigger) => pulumi.secret(trigger)) : triggers,
  };
}

type SecretTest = (value: unknown, path: Path) => boolean;

function markFields(fields: Fields, path: Path, isSecret: SecretTest): Fields {
  return Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, mark(value, [...path, key], isSecret)]));
}

function mark(value: unknown, path: Path, isSecret: SecretTest): unknown {
  if (pulumi.Output.isInstance(value)) return value.apply((known) => mark(known, path, isSecret));
  if (isSecret(value, path)) return pulumi.secret(value);
  if (Array.isArray(value)) return value.map((item, index) => mark(item, [...path, index], isSecret));
  if (!isFields(value)) return value;
  const marked = markFields(value, path, isSecret);
  // The provider takes any map with this kind for a Secret, and drops the marks on its other fields.
  const dropsMarks = value.kind === "Secret" && Object.values(marked).some(pulumi.Output.isInstance);
  return dropsMarks ? pulumi.secret(marked) : marked;
}
