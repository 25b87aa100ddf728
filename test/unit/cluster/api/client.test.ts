import { expect, test } from "vitest";
import { refTo } from "../../../../kube/object";
import { crd, ESTABLISHED, object } from "../../fixtures/objects";
import { START_OF_TIME } from "../../stand-ins/clock";
import { standInSession } from "../../stand-ins/session";

const POD = object("v1", "Pod", "app/server");

test("a kind that is not served has no objects, until its CRD is established", async () => {
  const { api, client } = standInSession();
  api.put({ ...crd("Gadget", "example.test"), status: ESTABLISHED });
  const widget = api.put(object("example.test/v1", "Widget", "app/first"));
  expect(await client.get(refTo(widget))).toBeUndefined();
  api.put({ ...crd("Widget", "example.test"), status: ESTABLISHED });
  expect(await client.get(refTo(widget))).toEqual(widget);
});

test("a kind that joins a group which was read before is found at the first try", async () => {
  const { api, client } = standInSession();
  api.put({ ...crd("Gadget", "example.test"), status: ESTABLISHED });
  await client.list({ apiVersion: "example.test/v1", kind: "Gadget" });
  api.put({ ...crd("Widget", "example.test"), status: ESTABLISHED });
  const widget = api.put(object("example.test/v1", "Widget", "app/first"));
  expect(await client.get(refTo(widget))).toEqual(widget);
});

test("a list has every item, each with its kind, however small the server's pages", async () => {
  const { api, client } = standInSession();
  api.largestPage = 2;
  const pods = ["a", "b", "c", "d", "e"].map((name) => api.put(object("v1", "Pod", `app/${name}`)));
  expect(await client.list({ apiVersion: "v1", kind: "Pod" })).toEqual(pods);
});

test("a name with URL syntax stays a name", async () => {
  const { api, client } = standInSession();
  const role = api.put(object("rbac.authorization.k8s.io/v1", "ClusterRole", "system:view?all#1"));
  expect(await client.get(refTo(role))).toEqual(role);
});

test("a delete spares a successor of the same name", async () => {
  const { api, client } = standInSession();
  const first = api.put(POD);
  api.remove(first);
  const successor = api.put(POD);
  await expect(client.delete(first)).rejects.toMatchObject({ status: 409 });
  expect(api.all("Pod")).toEqual([successor]);
});

test("a status written over a newer version is a transient conflict", async () => {
  const { api, client } = standInSession();
  const read = api.put(POD);
  api.update(POD, { status: { phase: "Running" } });
  await expect(client.replaceStatus(read)).rejects.toMatchObject({ status: 409, reason: "Conflict", transient: true });
});

test("the server's time comes from its Date header, and is never guessed", async () => {
  const { api, client, clock } = standInSession();
  clock.advance(1900);
  expect(await client.serverTime()).toBe(START_OF_TIME + 1000);
  api.intercept = () => ({ status: 200, body: "{}", date: undefined });
  await expect(client.serverTime()).rejects.toThrow("no Date header");
});

test("a kind that is asked for by its group alone is found in whichever version serves it", async () => {
  const { api, client } = standInSession();
  api.put({ ...crd("Gadget", "example.test"), status: ESTABLISHED });
  api.put({ ...crd("Widget", "example.test", { versions: ["v1alpha1"] }), status: ESTABLISHED });
  const widget = api.put(object("example.test/v1alpha1", "Widget", "app/first"));
  expect(await client.get({ ...refTo(widget), apiVersion: "example.test/" })).toEqual(widget);
});
