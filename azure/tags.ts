/** Our tags beside those of policies and people. Azure replaces all of a resource's tags at every write. */
import { lowerCase } from "../config/azure/values";
import { digestOf } from "../kube/digest";

export type Tags = Readonly<Record<string, string>>;

/** Lists the keys that came from the `tags` setting, so that a key that leaves the setting can leave the resource. */
const LIST_TAG = "cluster-addons-tags";

export interface TagPlan {
  /** Ours, and those that others have added. Undefined for none. */
  readonly tags: Tags | undefined;
  /** True if Azure has exactly these already. Any difference from the state is then the work of others. */
  readonly isSettled: boolean;
}

/** `live` is undefined for a resource that does not exist yet. `marks` are tags by which we recognise it. */
export function planTags(setting: Tags, live: { readonly tags?: Tags } | undefined, marks: Tags = {}): TagPlan {
  const list = Object.keys(setting).map(listed).sort().join(" ");
  const ours = { ...setting, ...marks, ...(list && { [LIST_TAG]: list }) };
  const present = byLowerCaseKey(live?.tags ?? {});
  const wereOurs = present.get(LIST_TAG)?.split(" ") ?? [];
  const wanted = byLowerCaseKey(ours);
  const theirs = Object.entries(live?.tags ?? {}).filter(
    ([key]) => !wanted.has(lowerCase(key)) && lowerCase(key) !== LIST_TAG && !wereOurs.includes(listed(key)),
  );
  const tags = { ...Object.fromEntries(theirs), ...ours };
  const count = Object.keys(tags).length;
  const isSame = count === present.size && [...wanted].every(([key, value]) => present.get(key) === value);
  return { tags: count > 0 ? tags : undefined, isSettled: live !== undefined && isSame };
}

/** A digest, because a tag's value holds only 256 characters. */
function listed(key: string): string {
  return digestOf(lowerCase(key)).slice(0, 5);
}

function byLowerCaseKey(tags: Tags): Map<string, string> {
  return new Map(Object.entries(tags).map(([key, value]) => [lowerCase(key), value]));
}
