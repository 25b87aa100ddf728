// The plan and the preflight of the two add-ons, in a process of their own so that its peak memory is theirs.
import { readFileSync } from "node:fs";
import { PREFLIGHT_SECONDS, preflight } from "../../cluster/preflight/preflight";
import { openSession } from "../../cluster/wait/session";
import { parseSettings } from "../../config/settings";
import { loadPlan } from "../../plan/stack";
import { storeAt } from "../../sources/store";

async function main(): Promise<void> {
  const settings = parseSettings(JSON.parse(process.argv[2]));
  const plan = await loadPlan(settings, { project: "bench", stack: "bench" }, storeAt(process.cwd(), console.error));
  const connection = { context: settings.cluster.context, kubeconfig: settings.kubeconfig };
  const session = await openSession(connection, PREFLIGHT_SECONDS, console.error);
  const { warnings } = await preflight(session, plan);
  if (warnings.length > 0) throw new Error(warnings.join("\n"));
  // getrusage would count the parent's peak too.
  const megabytes = Math.round(Number(/VmHWM:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1]) / 1024);
  console.log(JSON.stringify({ seconds: session.wait.msElapsed() / 1000, megabytes }));
}

void main();
