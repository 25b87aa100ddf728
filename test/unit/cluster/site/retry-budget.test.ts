import { expect, test } from "vitest";
import { parseAcmeProblem, timeNamedIn } from "../../../../cluster/site/acme-messages";
import { heldBack } from "../../../../cluster/site/retry-budget";

const MINUTE = 60_000;

test.each([
  ["retry after 2026-03-01 12:40:00 UTC: see the docs", "2026-03-01T12:40:00Z"],
  ["Retry after 2026-03-01T12:40:00Z", "2026-03-01T12:40:00Z"],
  ["Retry after 2026-03-01T14:40:00.5+02:00", "2026-03-01T12:40:00Z"],
  ["retry after 2026-03-02 00:00:00 UTC\nretry after 2026-03-01 12:40:00 UTC", "2026-03-02T00:00:00Z"],
])("reads the latest time in %j", (text, time) => {
  expect(timeNamedIn(text)).toBe(Date.parse(time));
});

test.each(["try again later", "retry after 2026-13-45 99:00:00 UTC"])("finds no time in %j", (text) => {
  expect(timeNamedIn(text)).toBeUndefined();
});

test.each([
  ["three failures hold nothing back", 3, "connection", 0, undefined],
  ["four failures bring a pause of 15 minutes", 4, "connection", 14, 15],
  ["the pause ends", 9, "connection", 15, undefined],
  ["a rate limit with no time lasts an hour", 1, "rateLimited", 59, 60],
  ["a named time that is later than the pause wins", 4, "retry after 1970-01-01 00:40:00 UTC", 1, 40],
  ["a pause that is later than the named time wins", 4, "retry after 1970-01-01 00:05:00 UTC", 1, 15],
])("%s", (_, failures, reason, minutesLater, allowedAt) => {
  const next = heldBack({ failures, problem: parseAcmeProblem(reason), failedAt: 0, now: minutesLater * MINUTE });
  expect(next && next.at / MINUTE).toBe(allowedAt);
});
