import { setTimeout as sleep } from "node:timers/promises";
import { visitSite } from "../demo/visitor";

/** Visits every host again and again, each time on a new connection, for as long as `action` takes. */
export async function whileVisiting(hosts, root, action) {
  const failures = [];
  let [rounds, ended] = [0, false];
  const done = action().finally(() => (ended = true));
  for (; !ended; rounds++) {
    await visitSite(hosts, root).catch(({ message }) => failures.push(`${new Date().toISOString()} ${message}`));
    await sleep(100);
  }
  return { result: await done, failures, requests: rounds * hosts.length };
}
