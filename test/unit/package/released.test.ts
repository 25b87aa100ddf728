// Today's code against the record of the release, in test/released. Additions pass. A removal or a change fails.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { describe, expect, test } from "vitest";
import { assignmentSchema } from "../../../cluster/tasks/table";
import { readOutputs } from "../../../config/outputs";
import { checkout } from "../../sandbox/checkout";
import { deploy } from "./released-stacks";

const FOLDER = join(checkout, "test/released/stacks");
const RECORDS = readdirSync(FOLDER).map((file) => [file, JSON.parse(readFileSync(join(FOLDER, file), "utf8"))]);

describe.each(RECORDS)("the released stack in %s", (_, { given, urns, commands, outputs }) => {
  let deployed;
  const today = () => (deployed ??= deploy(given));
  async function commandsToday() {
    const { resources } = await today();
    const at = (urn) => resources.find(({ answersTo }) => answersTo.includes(urn))?.command;
    return Object.entries(commands).map(([urn, released]) => ({ urn, released, now: at(urn) }));
  }

  test("keeps each resource, under its URN or an alias", async () => {
    const known = (await today()).resources.flatMap(({ answersTo }) => answersTo);
    expect(urns.filter((urn) => !known.includes(urn))).toEqual([]);
  });

  test("keeps its outputs", async () => {
    const now = (await today()).outputs;
    expect(now).toMatchObject(outputs);
    if (given.program === "grants") return;
    // The reader drops what it does not know, so it must know all of it.
    expect(readOutputs(outputs)).toMatchObject(outputs);
    expect(readOutputs(now)).toEqual(now);
  });

  if (Object.keys(commands).length === 0) return;

  test("has stored tasks that the runner reads with nothing lost", () => {
    for (const [urn, { assignment }] of Object.entries(commands)) {
      // A milestone has no task.
      if (assignment.task) expect(assignmentSchema.parse(assignment), urn).toMatchObject(assignment);
    }
  });

  test("is given the same tasks, perhaps with more fields", async () => {
    for (const { urn, released, now } of await commandsToday()) {
      const { triggers: _, ...command } = released;
      expect(now, urn).toMatchObject(command);
    }
  });

  // The digest covers the task, so a new field rightly changes it.
  test("runs no task again that is the same as before", async () => {
    for (const { urn, released, now } of await commandsToday()) {
      if (isDeepStrictEqual(now?.assignment, released.assignment)) expect(now.triggers, urn).toEqual(released.triggers);
    }
  });
});
