import { expect, test } from "vitest";
import { systemClock } from "../../../../cluster/wait/wait";

// Every other test of waiting has a stand-in for this clock.
test("the real clock's sleep lets a shorter timer ring first, and its time moves on", async () => {
  const order = [];
  const before = systemClock.now();
  setTimeout(() => order.push("timer"), 1);
  await systemClock.sleep(20).then(() => order.push("sleep"));
  expect(order).toEqual(["timer", "sleep"]);
  expect(systemClock.now()).toBeGreaterThan(before);
});
