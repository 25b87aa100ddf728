import { expect, test } from "vitest";
import * as z from "zod";
import { parseWithDraft } from "../../../config/draft";
import { parseSettings } from "../../../config/settings";
import { failureOf } from "../fixtures/failures";

const schema = z.object({ name: z.string(), ports: z.array(z.number()), tls: z.boolean().default(true) });

test("a draft keeps the good values, and has null in place of each refused one", () => {
  const { value, draft } = parseWithDraft(schema, { name: 5, ports: [80, "x", 443] });
  expect(value).toBeUndefined();
  expect(draft).toEqual({ name: null, ports: [80, null, 443] });
});

test("a key with nothing after its colon is not given, and a default is not in the draft", () => {
  expect(parseWithDraft(schema, { name: null, ports: [] }).draft).toEqual({ ports: [] });
  expect(parseWithDraft(schema, { name: "a", ports: [] })).toEqual({
    value: { name: "a", ports: [], tls: true },
    problems: [],
    draft: { name: "a", ports: [] },
  });
});

test("a refused value still counts as given, and is not judged again by the rules that span keys", async () => {
  const { problems } = await failureOf(() =>
    parseSettings({
      cluster: { context: "dev" },
      addons: { app: { manifest: 5, dependsOn: ["Not A Name", "db"] } },
      edge: { ports: "80" },
    }),
  );
  expect(problems.map(({ path, fix }) => `${path.join(".")}: ${fix}`)).toEqual([
    expect.stringMatching(/^addons.app.manifest: give a file/),
    expect.stringMatching(/^addons.app.dependsOn.0: give a name/),
    expect.stringMatching(/^edge.ports: give a map/),
    expect.stringMatching(/^addons.app.dependsOn.1: list it under addons/),
    expect.stringMatching(/^edge.ports: remove it/),
  ]);
});
