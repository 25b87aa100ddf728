/** Many sites that are checked side by side read the same lists and the same Gateway. One request then serves them all. */
import type { ClusterReader } from "./client";

/** A check writes these, and must not go on from what they were before. */
const NEVER_SHARED = ["Certificate", "Secret"];

/** An answer is shared for `keepMs` after it has come. */
export function sharingReads<Client extends ClusterReader>(client: Client, keepMs: number, now: () => number): Client {
  function shared<Question, Answer>(
    read: (question: Question) => Promise<Answer>,
  ): (question: Question) => Promise<Answer> {
    const answers = new Map<string, { answer: Promise<Answer>; until: number }>();
    return (question) => {
      const key = JSON.stringify(question);
      const known = answers.get(key);
      if (known && now() < known.until) return known.answer;
      const entry = {
        until: Infinity,
        answer: read(question).finally(() => {
          entry.until = now() + keepMs;
        }),
      };
      answers.set(key, entry);
      return entry.answer;
    };
  }
  const get: ClusterReader["get"] = shared((ref) => client.get(ref));
  const list: ClusterReader["list"] = shared((query) => client.list(query));
  const overrides: Pick<ClusterReader, "get" | "list"> = {
    get: (ref) => (NEVER_SHARED.includes(ref.kind) ? client.get(ref) : get(ref)),
    list,
  };
  return Object.assign(Object.create(client), overrides);
}
