/** Asks the same of each edge that a site is on. */
import { about, allOf, readyWith, type Verdict } from "../../kube/verdict";
import { type Site, stationsOf } from "./visits";

export interface AddressedStation {
  readonly station: Site;
  readonly addresses: readonly string[];
}

/** Says which edge a verdict is about, where there are several. */
export function aboutEdge<V extends Verdict<unknown>>(site: Site, { edgePart = "edge" }: Site, verdict: V): V {
  return site.alsoOn ? about(edgePart, verdict) : verdict;
}

/** `probe` gives an edge's addresses. The first edge comes first. */
export async function probeStations(
  site: Site,
  probe: (station: Site, index: number) => Promise<Verdict<string[]>>,
): Promise<Verdict<AddressedStation[]>> {
  const seen = await Promise.all(
    stationsOf(site).map(async (station, index) => ({ station, verdict: await probe(station, index) })),
  );
  const verdict = allOf(
    seen.map(({ station, verdict }) => aboutEdge(site, station, verdict)),
    "",
  );
  if (verdict.state !== "ready") return verdict;
  return readyWith(
    seen.map(({ station, verdict }) => ({ station, addresses: verdict.state === "ready" ? verdict.value : [] })),
    "",
  );
}
