/** Points every image that an object names at one registry. */
import { type Fields, fieldsAt, isFields, mergeAt, textAt, valueAt } from "../kube/fields";
import { podSpecPath } from "../kube/kinds";
import { groupKind, type KubeObject } from "../kube/object";
import { type FieldPath, withValueAt } from "../kube/paths";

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
/** Without quotes, YAML reads these as something other than text. */
const NOT_TEXT = /^(null|true|false|yes|no|on|off|[\d.]+)$/;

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

/** For a custom resource, whose kind or whose entry in `podsOf` tells where its images are. */
export function pullAt(resource: KubeObject, paths: readonly FieldPath[], registry: string | undefined): KubeObject {
  if (registry === undefined) return resource;
  return paths.reduce((changed, path) => {
    const image = textAt(resource, ...path);
    return image ? withValueAt(changed, path, mirrored(image, registry)) : changed;
  }, resource);
}

/** The changed list under its key, or nothing where there is no such list. */
function eachOf(holder: Fields, key: string, change: (item: Fields) => Fields): Fields {
  const list = holder[key];
  return Array.isArray(list) ? { [key]: list.map((item: unknown) => (isFields(item) ? change(item) : item)) } : {};
}

/** A controller is often told the image of the pods that it makes: by a flag, as cert-manager is, or by a variable. */
function containerFrom(container: Fields, mirror: (image: string) => string): Fields {
  const ifReference = (text: string): string => (WHOLE_REFERENCE.test(text) ? mirror(text) : text);
  // Whatever a flag or a variable is called, a tagged reference beside the container's own image is an image.
  const folder = /^.*\//.exec(textAt(container, "image") ?? "")?.[0];
  const ifSibling = (text: string): string =>
    folder && text.startsWith(folder) && /[:@]/.test(text.slice(folder.length)) ? ifReference(text) : text;
  const inArgument = (arg: unknown, index: number, all: readonly unknown[]): unknown => {
    if (typeof arg !== "string") return arg;
    const [flag = "", ...value] = arg.split("=");
    if (value.length === 1) return `${flag}=${(IMAGE_FLAG.test(flag) ? ifReference : ifSibling)(value.join(""))}`;
    return IMAGE_FLAG.test(textAt(all, index - 1) ?? "") ? ifReference(arg) : ifSibling(arg);
  };
  const { image, args, command } = container;
  return {
    ...container,
    ...(typeof image === "string" && image !== "" && { image: mirror(image) }),
    ...(Array.isArray(command) && { command: command.map(inArgument) }),
    ...(Array.isArray(args) && { args: args.map(inArgument) }),
    ...eachOf(container, "env", (variable) => {
      const value = textAt(variable, "value");
      const namesImage = /(^|_)IMAGE$|^RELATED_IMAGE_/.test(textAt(variable, "name") ?? "");
      return value ? { ...variable, value: namesImage ? ifReference(value) : ifSibling(value) } : variable;
    }),
  };
}

/** Envoy Gateway's settings and local-path-provisioner's helper pod are Kubernetes objects inside a ConfigMap. */
function inEmbeddedObjects(configMap: KubeObject, mirror: (image: string) => string): KubeObject {
  const inLine = (line: string, start: string, image: string): string =>
    start.endsWith(" ") && NOT_TEXT.test(image) ? line : start + mirror(image);
  const changed = Object.entries(fieldsAt(configMap, "data")).flatMap(([key, text]) =>
    typeof text === "string" && /^apiVersion:/m.test(text) && /^kind:/m.test(text)
      ? [[key, text.replace(IMAGE_LINE, inLine)]]
      : [],
  );
  return changed.length > 0 ? mergeAt(configMap, ["data"], Object.fromEntries(changed)) : configMap;
}
