// Run by `npm run typecheck`, which fails if any line under a @ts-expect-error compiles.
import * as pulumi from "@pulumi/pulumi";
import type { ClusterAddonsArgs } from "cluster-addons";

const text = pulumi.output("text");
const cluster = { context: "prod" };
const target = { kind: "Deployment" };
const hosts = ["example.org"];

export const values: ClusterAddonsArgs = {
  cluster: { ...cluster, policies: "none" },
  imageRegistry: text,
  tags: { owner: text },
  addons: {
    a: {
      chart: "./a",
      values: { auth: { url: text }, replicas: pulumi.output(2) },
      secretValues: pulumi.secret("a: b"),
    },
    b: { chart: "./b", values: pulumi.output({ a: 1 }) },
    c: {
      patches: [
        { target, patch: { metadata: { annotations: { a: text } } } },
        { target, patch: text },
      ],
    },
  },
  edge: { serviceAnnotations: { a: text }, ingressAnnotations: pulumi.output({ a: "b" }) },
  https: { hosts, acme: { server: "staging", email: text, dns01: { a: { b: text } }, secrets: { a: { b: text } } } },
  sites: { a: { hosts, certificate: { crt: text, key: text }, trustBundle: text } },
};

export const names: ClusterAddonsArgs[] = [
  // @ts-expect-error: a context
  { cluster: { context: text } },
  // @ts-expect-error: a namespace
  { cluster, addons: { a: { namespace: text } } },
  // @ts-expect-error: a version decides the objects
  { cluster, addons: { a: { version: text } } },
  // @ts-expect-error: a patch's target
  { cluster, addons: { a: { patches: [{ target: { kind: "Job", name: text }, patch: {} }] } } },
  // @ts-expect-error: a patched name
  { cluster, addons: { a: { patches: [{ target, patch: { metadata: { name: text } } }] } } },
  // @ts-expect-error: the list of patches
  { cluster, edge: { patches: pulumi.output([]) } },
  // @ts-expect-error: a host
  { cluster, https: { hosts: [text] } },
  // @ts-expect-error: the names of the issuer's Secrets
  { cluster, https: { hosts, acme: { server: "staging", secrets: pulumi.output({ a: { b: "c" } }) } } },
  // @ts-expect-error: a named site's issuer is named after its contact
  { cluster, sites: { a: { hosts, acme: { server: "staging", email: text } } } },
  // @ts-expect-error: and after its solver
  { cluster, sites: { a: { hosts, acme: { server: "staging", dns01: { a: { b: text } } } } } },
  // @ts-expect-error: the Secret that holds a certificate
  { cluster, sites: { a: { hosts, certificate: { secret: text } } } },
];
