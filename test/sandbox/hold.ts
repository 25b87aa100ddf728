// Holds a sandbox open for debugging: npx tsx test/sandbox/hold.ts [--envoy] [--dns01]
import { once } from "node:events";
import { parseArgs } from "node:util";
import { insideSandbox, prepareTools, rerunInSandbox, runScript, startSandbox } from ".";

async function main(): Promise<number> {
  const { values } = parseArgs({ options: { envoy: { type: "boolean" }, dns01: { type: "boolean" } } });
  if (!insideSandbox()) {
    await prepareTools(values);
    return rerunInSandbox();
  }
  const sandbox = await startSandbox({ https: true, dns01: values.dns01 });
  console.log(`Logs: ${sandbox.dir}\nACME: ${sandbox.acme.url}\nEnter it from another terminal with:`);
  console.log(`  ${sandbox.enterCommand}\nCtrl-C ends it.`);
  await once(process, "SIGINT");
  return 0;
}

runScript(main);
