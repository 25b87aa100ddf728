import { existsSync } from "node:fs";
import { appendFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { currentContext } from "../../cluster/api/kubeconfig";
import { PREFLIGHT_SECONDS } from "../../cluster/preflight/preflight";
import { surveyCluster } from "../../cluster/survey";
import { openSession } from "../../cluster/wait/session";
import { readPulumiFile } from "../../config/pulumi-file";
import { Failure, messageOf } from "../../errors/failure";
import { fieldsAt, textAt } from "../../kube/fields";
import { PLACEHOLDER_HOST, starterFile, starterSections } from "./stack-file";

/** All that `pulumi stack init` writes. */
const PULUMIS_KEYS = ["encryptionsalt", "secretsprovider", "encryptedkey"];

/** Writes a stack file for the cluster into the working folder, and returns what to do next. */
export async function init(given: string | undefined, stack: string, report: (line: string) => void): Promise<string> {
  const name = stack.split("/").at(-1) ?? "";
  if (!/^[-.\w]{1,100}$/.test(name))
    throw new Failure(
      "bad-input",
      `${JSON.stringify(stack)} is no stack's name.`,
      "use letters, digits, hyphens, dots and underscores.",
    );
  const project = existsSync("Pulumi.yaml") ? (await readPulumiFile("Pulumi.yaml")).value : undefined;
  const path = join(textAt(project, "stackConfigDir") ?? "", `Pulumi.${name}.yaml`);
  const isNew = !existsSync(path);
  if (!isNew) await requireNoSettings(path);
  const context = given ?? (await currentContext());
  if (!context)
    throw new Failure(
      "bad-input",
      "The kubeconfig has no current context.",
      "name one with --context; kubectl config get-contexts lists them.",
    );

  const { client, wait } = await openSession({ context }, PREFLIGHT_SECONDS, report);
  const survey = await wait.retry("the cluster", () => surveyCluster(client, (line) => report(`warning: ${line}`)));
  const sections = starterSections(context, survey);
  const text = starterFile(sections);
  await (isNew ? writeFile(path, text, { flag: "wx" }) : appendFile(path, `\n${text}`)).catch((error: unknown) => {
    throw new Failure("bad-input", `Cannot write ${path}: ${messageOf(error)}.`);
  });
  const findings = sections.filter(({ key }) => key !== "cluster" && key !== "https").flatMap(({ comment }) => comment);
  return [
    `Wrote ${path} for the context ${context} (Kubernetes ${survey.version}).`,
    ...findings.map((line) => `  ${line}`),
    "",
    `Put your own hosts in place of ${PLACEHOLDER_HOST}, and then run:`,
    ...(isNew ? [`  pulumi stack init ${stack}`] : []),
    `  pulumi up --stack ${stack}`,
    "",
  ].join("\n");
}

/** The file that `pulumi stack init` has just made is added to. Any other is left alone. */
async function requireNoSettings(path: string): Promise<void> {
  const keys = Object.keys(fieldsAt((await readPulumiFile(path)).value));
  if (keys.length > 0 && keys.every((key) => PULUMIS_KEYS.includes(key))) return;
  throw new Failure(
    "bad-input",
    `${path} exists already, and init overwrites nothing.`,
    "name another stack with --stack, or move that file away.",
  );
}
