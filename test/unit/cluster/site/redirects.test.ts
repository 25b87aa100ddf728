import { expect, test } from "vitest";
import { probeGate } from "../../../../cluster/site/gate";
import { CANARY_PATH } from "../../../../edges/canary";
import { ADDRESS, ISSUER, MARKER, workingSite } from "../../fixtures/site";

const HOST = "www.example.test";
const ELSEWHERE = "198.51.100.7";
const canary = (_host, path) => (path.startsWith(CANARY_PATH) ? { body: MARKER } : 404);

/** An edge whose port 80 redirects everything, and whose port 443 serves the canary. */
function redirecting(location, status = 301) {
  const session = workingSite({ hosts: [HOST] });
  session.network.http.set(ADDRESS, () => ({ status, location }));
  session.network.https.set(ADDRESS, canary);
  return { ...session, probe: () => probeGate(session, session.site, ISSUER) };
}

test.each([301, 302, 307, 308])("a redirect of all HTTP to HTTPS with %d passes the gate", async (status) => {
  expect((await redirecting(`https://${HOST}:443${CANARY_PATH}?a=b`, status).probe()).state).toBe("ready");
});

test.each([
  ["with the status 303", `https://${HOST}${CANARY_PATH}`, "follows only 301, 302, 307 and 308", 303],
  ["to the controller's own port", `https://${HOST}:8443${CANARY_PATH}`, "only the ports 80 and 443"],
  ["to another scheme", `ftp://${HOST}${CANARY_PATH}`, "only http and https"],
  ["to itself", CANARY_PATH, "that is a loop"],
  ["that lacks a slash", `https://${HOST}${CANARY_PATH.slice(1)}`, "a slash is missing"],
  ["to a private address", `https://10.0.0.1${CANARY_PATH}`, "no reserved address"],
  ["to the machine itself", `http://[::1]${CANARY_PATH}`, "no reserved address"],
  ["to no URL", "https://", "not a URL"],
  ["with a very long path", `https://${HOST}${CANARY_PATH}${"x".repeat(2000)}`, "too long"],
  ["to a name that is not in DNS", `https://gone.other.test${CANARY_PATH}`, "not in DNS"],
])("a redirect %s is not followed, and the gate says why", async (_, location, words, status = 301) => {
  const { probe, network } = redirecting(location, status);
  expect(await probe()).toMatchObject({
    detail: expect.stringContaining(words),
    remedy: expect.stringContaining("Exempt that path"),
  });
  expect(network.gets).toHaveLength(1);
});

test("a redirect that drops the path does not pass", async () => {
  expect((await redirecting(`https://${HOST}/`).probe()).detail).toContain(`leads to https://${HOST}/: HTTP 404`);
});

test.each([
  [10, "ready"],
  [11, "progressing"],
])("after %d redirects the gate is %s", async (count, state) => {
  const { network, probe } = redirecting(`https://${HOST}/1`);
  network.https.set(ADDRESS, (_, path) => {
    const done = Number(path.slice(1));
    return done < count ? { status: 302, location: `/${done + 1}` } : { body: MARKER };
  });
  expect((await probe()).state).toBe(state);
});

test("each address of a host is followed on that same address", async () => {
  const { network, probe } = redirecting(`https://${HOST}${CANARY_PATH}`);
  network.dns.set(HOST, [ADDRESS, ELSEWHERE]);
  network.http.set(ELSEWHERE, network.http.get(ADDRESS));
  expect((await probe()).detail).toMatch(new RegExp(`^${HOST} has the A record ${ELSEWHERE}.*no reply from port 443`));
});

test.each([
  ["a relay elsewhere passes", ELSEWHERE, "every address"],
  ["another host of this edge does not, since no solver would answer there", ADDRESS, "another host's canary"],
  ["a name for this machine is not followed", "127.0.0.1", "the reserved address 127.0.0.1"],
])("a redirect to %s", async (_, address, words) => {
  const { network, probe } = redirecting(`https://other.example.test${CANARY_PATH}`);
  network.dns.set("other.example.test", [address]);
  network.https.set(address, canary);
  expect((await probe()).detail).toContain(words);
});

test("a hop that our deadline cuts off blames nothing", async () => {
  const { network, probe } = redirecting(`https://${HOST}${CANARY_PATH}`);
  network.https.set(ADDRESS, () => ({ error: "timed out", cutOff: true }));
  expect((await probe()).reasons).toEqual(["cut-off"]);
});
