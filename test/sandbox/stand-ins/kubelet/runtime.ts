// Part of the kubelet stand-in: a container is a process in its pod's network namespace, with a root of its own.
import { type ChildProcess, spawn } from "node:child_process";
import { closeSync, existsSync, mkdirSync, openSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { RESOLVER_ADDRESS } from "../../addresses";
import { cacheFolder } from "../../tools/cache";

// Not all of /usr: volumes are mounted under /usr/local, and their mount points must not be made on the host.
const SYSTEM_FOLDERS = ["/bin", "/lib", "/lib64", "/usr/bin", "/usr/lib", "/usr/lib64", "/dev", "/proc", "/sys"];

export interface Mount {
  source: string;
  target: string;
}

export interface Launch {
  root: string;
  kubernetesNamespace: string;
  networkNamespaceFile: string;
  /** Host folders that the program needs at their own paths. */
  programFolders: string[];
  volumes: Mount[];
  /** The CAs that it trusts, as PEM. */
  trusted: readonly string[];
  argv: string[];
  env: NodeJS.ProcessEnv;
  log: string;
}

/** Every step replaces the one before it, so the returned process is the program itself. */
export function launchContainer(launch: Launch): ChildProcess {
  const script = 'hostname "$HOSTNAME" && mount --all --no-mtab --fstab "$0.fstab" && exec chroot "$0" "$@"';
  const args = [`--net=${launch.networkNamespaceFile}`, "unshare", "--mount", "--uts", "sh", "-c", script, launch.root];
  writeRoot(launch);
  const log = openSync(launch.log, "w");
  const child = spawn("nsenter", [...args, ...launch.argv], {
    env: launch.env,
    stdio: ["ignore", log, log],
    detached: true,
  });
  closeSync(log);
  return child;
}

function writeRoot({ root, kubernetesNamespace, programFolders, volumes, trusted }: Launch): void {
  const nodeFolders = [dirname(process.execPath), join(process.execPath, "../../lib")];
  const folders = new Set([...SYSTEM_FOLDERS, ...nodeFolders, cacheFolder, ...programFolders].filter(existsSync));
  const mounts = [...[...folders].map((folder) => ({ source: folder, target: folder })), ...volumes];
  const search = `${kubernetesNamespace}.svc.cluster.local svc.cluster.local cluster.local`;

  mkdirSync(join(root, "tmp"), { recursive: true });
  writeIn(root, "etc/resolv.conf", `nameserver ${RESOLVER_ADDRESS}\nsearch ${search}\noptions ndots:5\n`);
  writeIn(root, "etc/hosts", "127.0.0.1 localhost\n");
  if (trusted.length > 0) writeIn(root, "etc/ssl/certs/ca-certificates.crt", trusted.join("\n"));
  for (const { source, target } of mounts) {
    if (statSync(source).isDirectory()) mkdirSync(join(root, target), { recursive: true });
    else writeIn(root, target, "");
  }
  const escaped = (path: string) => path.replaceAll(" ", "\\040");
  const table = mounts.map(({ source, target }) => `${escaped(source)} ${escaped(join(root, target))} none rbind`);
  // Envoy names its shared memory after a fixed ID, so two of them need separate /dev/shm.
  writeFileSync(`${root}.fstab`, [...table, `shm ${root}/dev/shm tmpfs defaults`, ""].join("\n"));
}

function writeIn(root: string, path: string, content: string): void {
  mkdirSync(dirname(join(root, path)), { recursive: true });
  writeFileSync(join(root, path), content);
}
