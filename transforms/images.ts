/** Points every image that an object names at one registry. */
import { type Fields, fieldsAt, isFields, mergeAt, textAt, valueAt } from "../kube/fields";
import { podSpecPath } from "../kube/kinds";
import { groupKind, type KubeObject } from "../kube/object";

/** Keeps the repository's path, tag and digest. As in Docker, only a first part with a dot or a port is a host. */
export function mirrored(image: string, registry: string): string {
  if (image.startsWith(`${registry}/`)) return image;
  const [, host = "docker.io", path = image] = /^(?:([^/]*[.:][^/]*|localhost)\/)?(.*)$/s.exec(image) ?? [];
  const official = /^(index\.)?docker\.io$/.test(host) && !path.includes("/");
  return `${registry}/${official ? "library/" : ""}${path}`;
}

/** A reference with a path. A bare word could as well be a switch, as in --pull-image=true. */
const REFERENCE = "[a-z0-9][-.:a-z0-9]*/[-./\\w]+(?::[-.\\w]+)?(?:@sha256:[0-9a-f]+)?";
const WHOLE_REFERENCE = new RegExp(`^${REFERENCE}$`);
const IMAGE_FLAG = /^--?[-\w]*image$/i;
const IMAGE_LINE = /^([ -]*image: +["']?)([a-z0-9][-.:/@\w]*)(?=["']? *(#|$))/gm;

export function pullFrom(object: KubeObject, registry: string | undefined): KubeObject {
  if (registry === undefined) return object;
  const mirror = (image: string): string => mirrored(image, registry);
  if (groupKind(object) === "ConfigMap") return inEmbeddedObjects(object, mirror);
  const pod = podSpecPath(object);
  const spec = pod && valueAt(object, ...pod);
  if (!pod || !isFields(spec)) return object;
  const inContainer = (container: Fields): Fields => containerFrom(container, mirror);
  return mergeAt(object, pod, {
    ...eachOf(spec, "initContainers", inContainer),
    ...eachOf(spec, "containers", inContainer),
    ...eachOf(spec, "volumes", (volume) => {
      const reference = textAt(volume, "image", "reference");
      return reference ? mergeAt(volume, ["image"], { reference: mirror(reference) }) : volume;
    }),
  });
}

/** The changed list under its key, or nothing where there is no such list. */
function eachOf(holder: Fields, key: string, change: (item: Fields) => Fields): Fields {
  const list = holder[key];
  return Array.isArray(list) ? { [key]: list.map((item: unknown) => (isFields(item) ? change(item) : item)) } : {};
}

/** A controller is often told the image of the pods that it makes: by a flag, as cert-manager is, or by a variable. */
function containerFrom(container: Fields, mirror: (image: string) => string): Fields {
  const ifReference = (text: string): string => (WHOLE_REFERENCE.test(text) ? mirror(text) : text);
  const inArgument = (arg: unknown, index: number, all: readonly unknown[]): unknown => {
    if (typeof arg !== "string") return arg;
    const [flag = "", ...value] = arg.split("=");
    if (IMAGE_FLAG.test(flag) && value.length === 1) return `${flag}=${ifReference(value.join(""))}`;
    return IMAGE_FLAG.test(textAt(all, index - 1) ?? "") ? ifReference(arg) : arg;
  };
  const { image, args, command } = container;
  return {
    ...container,
    ...(typeof image === "string" && { image: mirror(image) }),
    ...(Array.isArray(command) && { command: command.map(inArgument) }),
    ...(Array.isArray(args) && { args: args.map(inArgument) }),
    ...eachOf(container, "env", (variable) => {
      const value = /(^|_)IMAGE$|^RELATED_IMAGE_/.test(textAt(variable, "name") ?? "") && textAt(variable, "value");
      return value ? { ...variable, value: ifReference(value) } : variable;
    }),
  };
}

/** Envoy Gateway's settings and local-path-provisioner's helper pod are Kubernetes objects inside a ConfigMap. */
function inEmbeddedObjects(configMap: KubeObject, mirror: (image: string) => string): KubeObject {
  const changed = Object.entries(fieldsAt(configMap, "data")).flatMap(([key, text]) =>
    typeof text === "string" && /^apiVersion:/m.test(text) && /^kind:/m.test(text)
      ? [[key, text.replace(IMAGE_LINE, (_line, start: string, image: string) => start + mirror(image))]]
      : [],
  );
  return changed.length > 0 ? mergeAt(configMap, ["data"], Object.fromEntries(changed)) : configMap;
}
