import { expect, test } from "vitest";
import { partsOf } from "../../../plan/stack";
import { mirrored, pullFrom } from "../../../transforms/images";
import { failureOf } from "../fixtures/failures";
import { object, workload } from "../fixtures/objects";
import { HTTPS, planOf } from "../fixtures/plans";

const DIGEST = `@sha256:${"a".repeat(64)}`;

test.each([
  ["quay.io/jetstack/controller:v1", "jetstack/controller:v1"],
  [`registry.k8s.io/nginx/controller:v1${DIGEST}`, `nginx/controller:v1${DIGEST}`],
  ["envoyproxy/gateway:v1", "envoyproxy/gateway:v1"],
  ["busybox:1.36", "library/busybox:1.36"],
  ["docker.io/redis", "library/redis"],
  ["localhost:5000/app", "app"],
  ["acr.test/team/app", "app"],
])("%s is pulled as %s", (image, path) => {
  expect(mirrored(image, "acr.test/team")).toBe(`acr.test/team/${path}`);
});

test("init containers, image volumes, and the flags and variables that name an image are rewritten, and nothing else", () => {
  const pod = (host) => ({
    initContainers: [{ name: "init", image: `${host}/a/init` }],
    containers: [
      {
        name: "main",
        image: `${host}/a/main`,
        command: ["run", "--helper-image", `${host}/a/helper`],
        args: [`--solver-image=${host}/a/solver:v1`, "--pull-image=true", "--url=quay.io/a/b"],
        env: [
          { name: "AGENT_IMAGE", value: `${host}/a/agent` },
          { name: "HOME_URL", value: "quay.io/a/b" },
          { name: "IMAGE" },
        ],
      },
    ],
    volumes: [{ name: "model", image: { reference: `${host}/a/model` } }, { name: "scratch" }],
  });
  const job = (host) => workload("Job", "app/job", { pod: pod(host) });
  expect(pullFrom(job("quay.io"), "acr.test")).toEqual(job("acr.test"));
});

test("in a ConfigMap, only an embedded Kubernetes object's images are rewritten", () => {
  const configMap = (image) =>
    object("v1", "ConfigMap", "app/config", {
      data: {
        pod: `apiVersion: v1\nkind: Pod\nspec:\n  containers:\n  - image: "${image}" # helper\n`,
        theme: "image: logo.png\n",
      },
    });
  expect(pullFrom(configMap("busybox"), "acr.test")).toEqual(configMap("acr.test/library/busybox"));
});

test.each(["null", "null # the default", "~", "false", "1.0"])("an embedded image: %s is left alone", (value) => {
  const configMap = object("v1", "ConfigMap", "app/config", {
    data: { settings: `apiVersion: example.test/v1\nkind: Settings\nproxy:\n  image: ${value}\n` },
  });
  expect(pullFrom(configMap, "acr.test")).toEqual(configMap);
});

test("a tagged image beside the container's own is rewritten under any flag or variable", () => {
  const operator = (host) => {
    const container = {
      image: `${host}/team/operator:1`,
      args: [`--reloader=${host}/team/reloader:1`, "--chart=quay.io/other/chart:1", "--repository=quay.io/team/x"],
      env: [{ name: "OPERATOR_IMAGE_NAME", value: `${host}/team/operator:1` }],
    };
    return workload("Deployment", "app/operator", { pod: { containers: [container] } });
  };
  expect(pullFrom(operator("quay.io"), "acr.test")).toEqual(operator("acr.test"));
});

test.each(["envoy-gateway", "ingress-nginx"])(
  "with %s, no image from elsewhere remains in the stack",
  async (controller) => {
    const plan = await planOf({ imageRegistry: "acr.test/", https: HTTPS, edge: { controller } });
    const text = JSON.stringify(partsOf(plan));
    const images = [...text.matchAll(/(?:"image":"|"imageRepository":"|solver-image=)([^"]+)/g)].map(
      ([, image]) => image,
    );
    expect(images.filter((image) => !/^acr\.test\/\w/.test(image))).toEqual([]);
    expect(text).toContain("solver-image=acr.test/");
    expect(images.includes("acr.test/envoyproxy/envoy")).toBe(controller === "envoy-gateway");
  },
);

test.each(["https://acr.test", "acrprod", "ACR.test"])("imageRegistry %s is refused", async (imageRegistry) => {
  expect((await failureOf(planOf({ imageRegistry }))).message).toContain("give a registry's host");
});
