// npm run demo [-- --keep] [--fallback] [--compile]: a real `pulumi up` against the sandbox.
import { once } from "node:events";
import { parseArgs } from "node:util";
import { insideSandbox, prepareTools, rerunInSandbox, runScript, startSandbox } from "../sandbox";
import { useFallbackManifests } from "../sandbox/manifests/mirror";
import { OFFICIAL, takeOfficialPulumi } from "./official-pulumi";
import { formatSummary } from "./summary";
import { tour } from "./tour";

/** Carries where Pulumi's programs are from into the namespaces. */
const ORIGINS = "DEMO_ORIGINS";
const FLAG = { type: "boolean" } as const;

async function main(): Promise<number> {
  const { values } = parseArgs({ options: { keep: FLAG, fallback: FLAG, compile: FLAG } });
  if (!insideSandbox()) {
    const origins = (await takeOfficialPulumi(values.compile ? "--compile was given" : undefined)).join("\n");
    console.log(origins);
    await prepareTools();
    if (values.fallback) await useFallbackManifests("--fallback was given");
    const code = await rerunInSandbox(undefined, { env: { [ORIGINS]: origins } });
    if (code === 1 && origins.includes(OFFICIAL)) {
      console.error("If Pulumi's own releases are at fault, npm run demo -- --compile uses the ones of the tests.");
    }
    return code;
  }
  console.log("Starting a cold cluster in which every node is tainted.");
  const sandbox = await startSandbox({ https: true });
  try {
    const { project, results, parts } = await tour(sandbox);
    const origins = process.env[ORIGINS]?.split("\n") ?? [];
    console.log(formatSummary({ "It worked": results, "What ran": [...origins, ...parts] }));
    if (values.keep) {
      console.log(`\nThe sandbox is up, with the stack in ${project}. Enter it from another terminal with:`);
      console.log(`  ${sandbox.enterCommand}\nCtrl-C ends it.`);
      await once(process, "SIGINT");
    }
    return 0;
  } finally {
    await sandbox.stop();
  }
}

runScript(main);
