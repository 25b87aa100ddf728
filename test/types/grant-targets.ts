// Run by `npm run typecheck`: a grant target that leaves a part out must not compile.
import { registry } from "../../config/azure/grant-targets/registry";
import type { GrantTarget } from "../../config/azure/grant-targets/target";

type Target = GrantTarget<typeof registry.keys>;
declare function without<Part extends keyof Target>(part: Part): Omit<Target, Part>;

export const targets: Target[] = [
  registry,
  // @ts-expect-error: no noun
  without("noun"),
  // @ts-expect-error: no keys
  without("keys"),
  // @ts-expect-error: no takesOutput
  without("takesOutput"),
  // @ts-expect-error: a target with no default role must say so
  without("defaultRole"),
  // @ts-expect-error: a target with no useless roles must say so
  without("uselessRoles"),
  // @ts-expect-error: no nameParts
  without("nameParts"),
  // @ts-expect-error: no lookUp
  without("lookUp"),
  // @ts-expect-error: a target that cannot be proved must say so
  without("proof"),
  // @ts-expect-error: takesOutput leaves a key out
  { ...registry, takesOutput: { registry: true } },
];
