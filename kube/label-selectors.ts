import { type Fields, fieldsAt, listAt, textAt, textsAt } from "./fields";

/** Whether a LabelSelector selects an object with these labels. An empty one selects all. */
export function selects(selector: unknown, labels: Fields): boolean {
  const meets = (expression: unknown): boolean => {
    const value = textAt(labels, textAt(expression, "key") ?? "");
    const operator = textAt(expression, "operator");
    if (operator === "Exists" || operator === "DoesNotExist") return (value !== undefined) === (operator === "Exists");
    return (value !== undefined && textsAt(expression, "values").includes(value)) === (operator === "In");
  };
  return (
    Object.entries(fieldsAt(selector, "matchLabels")).every(([key, value]) => textAt(labels, key) === value) &&
    listAt(selector, "matchExpressions").every(meets)
  );
}
