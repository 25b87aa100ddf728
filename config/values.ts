/** The building blocks of the settings' schemas. Every message is the fix, in the imperative. */

import { X509Certificate } from "node:crypto";
import * as z from "zod";
import { type Fields, isFields } from "../kube/fields";
import { matching, wholeNumber } from "../kube/value-schemas";

export { flag, listOf, matching, shortName, textWhere, wholeNumber } from "../kube/value-schemas";

/** A map with fixed keys. For an unknown key the message lists the known ones, from which `problems.ts` picks. */
export function section<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  const known = Object.keys(shape).join(", ");
  return z.strictObject(shape, {
    error: (issue) => (issue.code === "unrecognized_keys" ? known : `give a map; its keys are ${known}`),
  });
}

export function mapOf<Value extends z.ZodType>(
  key: z.ZodType<string, string>,
  value: Value,
): z.ZodRecord<z.ZodType<string, string>, Value> {
  return z.record(key, value, "give a map");
}

export const anyMap = z.custom<Fields>(isFields, "give a map");
export const anyText = z.string("give text; put quotes around a number, true or false");
export const seconds = wholeNumber(1, 86_400, "a whole number of seconds");
export const port = wholeNumber(1, 65_535, "a port number");
export const objectName = matching(
  /^[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?$/,
  "give a Kubernetes name: lower-case letters, digits, hyphens and dots",
);
export const namespacedName = matching(/^[a-z0-9][-a-z0-9]*\/[a-z0-9][-.a-z0-9]*$/, "write it as namespace/name");

export const QUALIFIED_KEY = /^([a-z0-9]([-.a-z0-9]*[a-z0-9])?\/)?[A-Za-z0-9]([-.\w]{0,61}[A-Za-z0-9])?$/;
export const LABEL_VALUE = /^([A-Za-z0-9]([-.\w]{0,61}[A-Za-z0-9])?)?$/;
export const qualifiedKey = matching(QUALIFIED_KEY, "give a key such as workload or example.com/pool");
export const labelValue = matching(
  LABEL_VALUE,
  "give text of at most 63 letters, digits, hyphens, dots and underscores; put quotes around a number, true or false",
);
export const annotations = mapOf(qualifiedKey, anyText);

export function urlOf(text: string): URL | undefined {
  return URL.canParse(text) ? new URL(text) : undefined;
}

export function readCertificates(text: string): string | undefined {
  const pem = text.includes("-----BEGIN") ? text : Buffer.from(text, "base64").toString();
  // YAML's folded style turns a PEM block's line breaks into spaces.
  const bodies = [...pem.matchAll(/-----BEGIN CERTIFICATE-----([^-]+)-----END CERTIFICATE-----/g)];
  if (bodies.length === 0 || bodies.length !== pem.split("-----BEGIN").length - 1) return undefined;
  try {
    return bodies.map(([, body = ""]) => new X509Certificate(Buffer.from(body, "base64")).toString()).join("");
  } catch {
    return undefined;
  }
}

const PEM_FIX = "give whole PEM certificates and nothing else, starting with -----BEGIN CERTIFICATE-----";

/** PEM, or PEM in base64 as cert-manager takes it. */
export const certificates = z.string(PEM_FIX).transform((text, context) => {
  const pem = readCertificates(text);
  if (pem === undefined) context.addIssue(PEM_FIX);
  return pem ?? z.NEVER;
});
