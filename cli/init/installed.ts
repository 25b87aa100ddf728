/** Which of the built-ins a cluster has already. Pure. */
import semver from "semver";
import type { BuiltIn } from "../../addons/descriptor";
import type { Survey } from "../../cluster/survey";
import type { Fields } from "../../kube/fields";
import { markedStackOf } from "../../kube/marks";
import type { Live } from "../../kube/views";

export interface Installed {
  readonly deployment: Live<"Deployment">;
  /** The add-on's settings, which leave it to its owner. */
  readonly entry: Fields;
  readonly comment: readonly string[];
}

/** `image` matches its controller's repository, and `name` is that Deployment's in the built-in's own manifest. */
export function findInstalled(
  { deployments }: Survey,
  addon: BuiltIn,
  image: RegExp,
  name: string,
): Installed | undefined {
  const imageOf = ({ spec }: Live<"Deployment">): string | undefined =>
    spec?.template.spec?.containers
      .map((one) => one.image ?? "")
      .find((one) => image.test(one.replace(/(:[^/]*)?(@.*)?$/, "")));
  const isUsual = ({ metadata }: Live<"Deployment">): boolean =>
    metadata.namespace === addon.namespace && metadata.name === name;
  const found = deployments.filter(imageOf);
  const deployment = found.find(isUsual) ?? found[0];
  if (!deployment) return undefined;
  const running = semver.coerce(/:([^:/@]+)(@|$)/.exec(imageOf(deployment) ?? "")?.[1]);
  const version = running && nearestPin(addon, running.version);
  const owner = markedStackOf(deployment);
  const { namespace, name: own } = deployment.metadata;
  const comment = [
    `${addon.name} is installed already${owner ? `, by the stack ${JSON.stringify(owner)}` : ""}. It is used as it is, and never changed.`,
    ...(isUsual(deployment)
      ? []
      : [
          `It runs as ${namespace}/${own}, and not under upstream's names. So also give its manifest, as docs/addons.md describes.`,
        ]),
  ];
  return {
    deployment,
    entry: { existing: true, ...(version && version !== addon.defaultVersion && { version }) },
    comment,
  };
}

/** The newest release that we know and that is not newer. Only the names of its objects matter. */
function nearestPin({ pins }: BuiltIn, running: string): string | undefined {
  const known = [...pins.keys()].flatMap((tag) => {
    const number = semver.coerce(tag);
    return number ? [{ tag, number }] : [];
  });
  const newestFirst = known.sort((a, b) => semver.rcompare(a.number, b.number));
  return (newestFirst.find(({ number }) => semver.lte(number, running)) ?? newestFirst.at(-1))?.tag;
}
