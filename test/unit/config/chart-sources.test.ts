import { expect, test } from "vitest";
import { chartSourceProblems } from "../../../config/chart-sources";

const sha256 = "a".repeat(64);
const PINNED = { version: "v1.2.3", sha256 };
const repo = "https://charts.test";
const problems = (entry) => [...chartSourceProblems(entry)].map(({ path, fix }) => `${path}: ${fix}`);

test.each([
  { chart: "shop", repo, ...PINNED },
  { chart: "oci://registry.test:5000/team/shop", version: "1.2.3-rc.1+up2", sha256 },
  { chart: "https://charts.test/shop.tgz?sig=1", sha256 },
  { chart: "./shop.tgz", sha256 },
  { chart: "charts/shop" },
  { chart: "C:\\charts\\shop" },
  { chart: "shop", repo: null, version: null, sha256: null },
  { chart: null, repo },
])("%j has no problem that has not been reported", (entry) => {
  expect(problems(entry)).toEqual([]);
});

test.each([
  [{ chart: "shop", repo }, /^version: .*cluster-addons pin/, /^sha256: .*cluster-addons pin/],
  [{ chart: "oci://registry.test/shop" }, /^version: /, /^sha256: /],
  [{ chart: "https://charts.test/shop.tgz" }, /^sha256: /],
  [{ chart: "shop", repo, sha256, version: "1.2" }, /^version: give an exact/],
  [{ chart: "shop", repo, sha256, version: "1.2.x" }, /^version: give an exact/],
  [{ chart: "shop", repo, sha256, version: "latest" }, /^version: give an exact/],
  [{ chart: "team/shop", repo, ...PINNED }, /^chart: .*name alone/],
  [{ chart: "./shop", repo, ...PINNED }, /^chart: .*remove repo/],
  [{ chart: "team/shop", ...PINNED }, /^repo: .*with chart: shop;/],
  [{ chart: "shop", repo: `${repo}/index.yaml`, ...PINNED }, /^repo: leave/],
  [{ chart: "oci://registry.test/shop", repo, ...PINNED }, /^repo: remove it/],
  [{ chart: "oci://registry.test/shop:1.2.3", ...PINNED }, /^chart: .*the tag goes in version/],
  [{ chart: `oci://registry.test/shop@sha256:${sha256}`, ...PINNED }, /^chart: .*no tag or digest/],
  [{ chart: "oci://registry.test", ...PINNED }, /^chart: /],
  [{ chart: "s3://bucket/shop.tgz", sha256 }, /^chart: give an archive's https URL/],
  [{ chart: repo, sha256 }, /^chart: .*goes in repo/],
  [{ chart: "./shop", version: "1.2.3" }, /^version: remove it/],
])("%j is refused", (entry, ...expected) => {
  expect(problems(entry)).toEqual(expected.map((words) => expect.stringMatching(words)));
});
