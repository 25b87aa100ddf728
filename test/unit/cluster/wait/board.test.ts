import { chmodSync, existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";
import { Board, BoardWriter } from "../../../../cluster/wait/board";
import { failed, progressing, ready } from "../../../../kube/verdict";
import { failureOf } from "../../fixtures/failures";
import { standInSession } from "../../stand-ins/session";

let root, folder;
beforeEach(() => {
  root = mkdtempSync(join(tmpdir(), "board-"));
  folder = join(root, "waits");
});
afterEach(() => rmSync(root, { recursive: true }));

const boardOf = (assignment = "task", kubeconfig = "") => new Board(assignment, kubeconfig, folder);

function startRunner() {
  const session = standInSession();
  const writer = new BoardWriter(boardOf(), session.wait.report);
  session.wait.watch((id, wait) => writer.post(id, wait));
  return { ...session, writer };
}

/** A probe that waits once, and calls `look` before it gives its last verdict. */
function waitingOnce(look, last = ready("")) {
  let probes = 0;
  return async () => {
    if (probes++ === 0) return progressing("not in DNS", "create it.");
    look();
    return last;
  };
}

test("the program reads what a wait sees, with a fork's part, until the wait ends", async () => {
  boardOf().open();
  const { wait } = startRunner();
  const seen = [];
  const look = () => seen.push(...boardOf().read().waits);
  await wait.fork(wait.report, 0, "sites.blog").until("the edge", waitingOnce(look));
  await failureOf(wait.until("the pod", waitingOnce(look, failed("crashed", "mend it."))));
  expect(seen).toEqual([
    { subject: "the edge (sites.blog)", detail: "not in DNS", remedy: "create it." },
    { subject: "the pod", detail: "not in DNS", remedy: "create it." },
  ]);
  expect(boardOf().read().waits).toEqual([]);
});

test("another task, or the same one on another cluster, has another board", () => {
  boardOf().open();
  expect([boardOf(), boardOf("other"), boardOf("task", "other")].map((board) => board.isOpen())).toEqual([
    true,
    false,
    false,
  ]);
});

test("where no program shows the waits, a runner writes nothing and fails at once", async () => {
  const { writer, clock } = startRunner();
  writer.post(Symbol(), { subject: "the pod", detail: "starting" });
  await writer.announceFailure(clock);
  expect(existsSync(folder)).toBe(false);
  expect(clock.sleeps).toEqual([]);
});

test("a folder that other users can read is refused, and no runner writes to it", () => {
  boardOf().open();
  chmodSync(folder, 0o755);
  expect(() => boardOf().open()).toThrow("is not a private folder");
  startRunner().writer.post(Symbol(), { subject: "the pod", detail: "its log" });
  chmodSync(folder, 0o700);
  expect(boardOf().read().waits).toEqual([]);
});

test("a failing runner waits until the program has closed its board", async () => {
  boardOf().open();
  const { writer, clock } = startRunner();
  let read;
  clock.after(500, () => {
    writer.post(Symbol(), { subject: "a wait beside the failed one", detail: "" });
    read = boardOf().read();
    boardOf().close();
  });
  await writer.announceFailure(clock);
  expect(read).toEqual({ waits: [], failing: true });
  expect(clock.slept()).toBe(500);
  expect(readdirSync(folder)).toEqual([]);
});

test("a board that a killed program left holds a failure up for 3 s only", async () => {
  boardOf().open();
  const { writer, clock } = startRunner();
  await writer.announceFailure(clock);
  expect(clock.slept()).toBe(3000);
});

test("a board that cannot be written is reported once, and the task goes on", async () => {
  boardOf().open();
  mkdirSync(`${boardOf().path}.${process.pid}`);
  const { wait, lines } = startRunner();
  await wait.until(
    "the edge",
    waitingOnce(() => {}),
  );
  expect(lines.filter((line) => line.startsWith("The terminal cannot be told"))).toHaveLength(1);
});
