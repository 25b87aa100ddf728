/** Keeps the settings that were given with `--secret` secret in every resource and output that they reach. */

import { asMeant } from "../config/as-meant";
import { mergeLayers } from "../config/layers";
import {
  isSecretValue,
  leavesOf,
  parseWithSecrets,
  secretLeavesIn,
  uncertainNameWarnings,
  unencryptedWarnings,
} from "../config/secret-settings";
import { settingsOnly } from "../config/stack-config";
import { stackSettings } from "../config/stack-settings";
import type { Fields } from "../kube/fields";
import { SecretLandings } from "../plan/secret-landings";
import { ClusterAddons, type ClusterAddonsOutputs } from "./cluster-addons";
import { warn, withPlainErrors } from "./messages";
import { readOwnStackFile, secretConfigKeys } from "./own-config";

/** Deploys a stack's own config. `folder` holds Pulumi.yaml. */
export function deployConfig(name: string, given: Fields, folder: string): Promise<ClusterAddonsOutputs> {
  return withPlainErrors(async () => {
    const { file, config, spelled } = await readOwnStackFile(folder);
    const { settings, beneath, explaining } = await stackSettings(given, spelled, folder);
    const own = asMeant(settingsOnly(config), settingsOnly(spelled));
    for (const layer of [...beneath, { file, settings: own }])
      unencryptedWarnings(layer.settings, layer.file ?? file).forEach(warn);
    const written = mergeLayers([...beneath, { settings: own }]);
    return explaining(
      async () => (await ClusterAddons.fromValues(name, settings, findSecrets(settings, written, file))).outputs,
    );
  });
}

/** `written` are the settings as the files have them, with the secrets still encrypted. */
function findSecrets(settings: Fields, written: Fields, file: string): SecretLandings | undefined {
  const keys = secretConfigKeys();
  const secretKeys = Object.keys(settings).filter(
    (key) => key !== "kubeconfig" && keys.includes(`cluster-addons:${key}`),
  );
  if (secretKeys.length === 0 && !leavesOf(settings).some(({ path }) => isSecretValue(path))) return undefined;
  const secrets = secretLeavesIn(settings, secretKeys, written);
  const landings = new SecretLandings(secrets, parseWithSecrets(settings, secrets));
  uncertainNameWarnings(secrets, file).forEach(warn);
  return landings;
}
