import * as pulumi from "@pulumi/pulumi";
import type { ClusterAddonsOutputs } from "./components";
import { deployConfig } from "./components/secret-settings";
import { settingsIn } from "./config/stack-config";

export = async function program(): Promise<ClusterAddonsOutputs> {
  const settings = settingsIn(pulumi.runtime.allConfig(), pulumi.getProject());
  // The name is part of every URN.
  return deployConfig("main", settings, process.cwd());
};
