/** The building blocks of the Azure settings. */
import type * as z from "zod";
import { matching, textWhere } from "../values";

/** Stands for an Output that this preview does not know. It is Pulumi's own mark, so the engine shows it as unknown. */
export const NOT_KNOWN_YET = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";

/** In a grant's `to`, the identity of the cluster's nodes. */
export const KUBELET = "kubelet";

export const GUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;

/** A setting that the library also takes as an Output. */
export function reference(pattern: RegExp, fix: string): z.ZodType<string, string> {
  return textWhere((text) => text === NOT_KNOWN_YET || pattern.test(text), fix);
}

export function resourceGroupOf(what: string): z.ZodType<string, string> {
  return reference(
    /^[-\p{L}\p{N}_.()]{0,89}[-\p{L}\p{N}_()]$/u,
    `name the resource group of ${what}; it has no default`,
  );
}

export const subscriptionId = matching(GUID, "give the subscription's ID, a GUID, not its name").transform(lowerCase);

export function lowerCase(text: string): string {
  return text.toLowerCase();
}

/** Azure ignores letter case in names and IDs, and does not always return the case that it was given. */
export function sameInAzure(a: string | undefined, b: string | undefined): boolean {
  return a !== undefined && a.toLowerCase() === b?.toLowerCase();
}
