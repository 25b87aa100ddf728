import { expect, test } from "vitest";
import { entriesOf } from "../../../../sources/chart/repository-index";
import { failureOf } from "../../fixtures/failures";

const DIGEST = "1".repeat(64);
const INDEX = `apiVersion: v1
entries:
  basket:
  - description: |
      shop:
    urls: &urls
    - a.tgz
    version: 9.0.0
# a comment
  shop:
  - digest: ${DIGEST}
    urls:
    - a.tgz
    version: 1.10
  - version: 0.1.0
    urls: null
generated: "2026-01-01T00:00:00Z"
`;
const AS_DATA = { entries: { shop: [{ digest: `sha256:${DIGEST}`, urls: ["a.tgz"], version: "1.10" }] } };

test.each([
  ["as Helm writes it", INDEX],
  ["with CRLF", INDEX.replaceAll("\n", "\r\n")],
  ["with deeper indentation", INDEX.replace(/^ +/gm, "$&$&").replace(/- /g, "-   ")],
  ["with a quoted name", INDEX.replace("\n  shop:", '\n  "shop":')],
  ["with a comment before its first chart", INDEX.replace("entries:", "entries:\n  # charts")],
  ["with an alias to another chart's part", INDEX.replace("urls:\n    - a.tgz", "urls: *urls")],
  ["in JSON", JSON.stringify(AS_DATA)],
  ["in which only another chart's part is not valid YAML, since that is not parsed", INDEX.replace("9.0.0", "[")],
])("an index %s is read", (_, index) => {
  expect(entriesOf("shop", index, "index.yaml")).toEqual([{ version: "1.10", url: "a.tgz", digest: DIGEST }]);
});

test.each([
  ["shpo", INDEX, "has no chart shpo.\nFix: did you mean shop?"],
  ["constructor", JSON.stringify(AS_DATA), "it has shop."],
  ["monitoring", INDEX, "it has basket, shop."],
  ["shop", "apiVersion: v1\nentries: {}", "it has none."],
  ["shop", "404: Not Found", "is not a chart repository's index"],
  ["shop", INDEX.replace("1.10", "["), "is not valid YAML"],
])("a look for %s that fails says why", async (chart, index, words) => {
  expect((await failureOf(() => entriesOf(chart, index, "index.yaml"))).message).toContain(words);
});
