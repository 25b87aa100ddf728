// Part of the Azure stand-in: what its rules and its outputs may ask of the whole.
import type { Fields } from "../../../../kube/fields";
import type { TypeName } from "./resource-types";

export const SUBSCRIPTION = "11111111-aaaa-4aaa-8aaa-111111111111";
export const OTHER_SUBSCRIPTION = "22222222-bbbb-4bbb-8bbb-222222222222";
export const TENANT = "33333333-cccc-4ccc-8ccc-333333333333";
export const REGION = "westeurope";

export interface Stored {
  type: TypeName;
  id: string;
  /** As they were given, those in the path included. */
  inputs: Fields;
  outputs: Fields;
}

export interface Directory {
  /** The tenant's principals and their types. */
  readonly principals: ReadonlyMap<string, string>;
  all(type: TypeName): Stored[];
  at(id: string): Stored | undefined;
  newPrincipal(): string;
  newAddress(): string;
}
