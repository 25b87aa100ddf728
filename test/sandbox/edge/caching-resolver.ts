import { Resolver } from "node:dns/promises";
import { RESOLVER_ADDRESS, UNCACHED_DNS_ADDRESS } from "../addresses";
import { serverOf } from "../stand-ins/dns-zones";
import type { Workspace } from "../workspace";

/**
 * BIND, as the resolver of this machine and of the pods. It starts from the stand-in's root zone, and caches as anywhere.
 * Returns a function that empties its cache.
 */
export async function startCachingResolver(
  workspace: Workspace,
  rootServer: string,
  forwarded: string[],
): Promise<() => Promise<void>> {
  const root = `${serverOf("")}.`;
  const hints = workspace.write("resolver/hints", `. 3600 NS ${root}\n${root} 3600 A ${rootServer}\n`);
  const forward = (zone: string) =>
    `zone "${zone}" { type forward; forward only; forwarders { ${UNCACHED_DNS_ADDRESS}; }; };`;
  const config = `
    options {
      directory "${workspace.mkdir("resolver")}";
      listen-on { ${RESOLVER_ADDRESS}; };
      listen-on-v6 { none; };
      query-source address ${RESOLVER_ADDRESS};
      pid-file none;
      session-keyfile none;
      allow-recursion { any; };
      dnssec-validation no;
      empty-zones-enable no;
      max-cache-size 16m;
    };
    controls {};
    zone "." { type hint; file "${hints}"; };
    ${forwarded.map(forward).join("\n")}
  `;
  const args = ["-g", "-4", "-n", "1", "-c", workspace.write("resolver/named.conf", config)];
  const resolver = new Resolver({ timeout: 500, tries: 1 });
  resolver.setServers([RESOLVER_ADDRESS]);
  async function start() {
    const daemon = workspace.start("named", args, { logName: "resolver" });
    await daemon.ready(() => resolver.resolveSoa("test"));
    return daemon;
  }
  let running = await start();
  return async () => {
    await running.stop();
    running = await start();
  };
}
