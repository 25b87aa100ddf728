import { ApiError, isLoginFault } from "./api-error";
import type { ClusterReader } from "./client";
import { clusterIdOf } from "./identity";

/** The error of credentials that have expired, or of a CA that has been rotated. */
export async function loginFault(client: ClusterReader): Promise<ApiError | undefined> {
  try {
    await clusterIdOf(client);
    return undefined;
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return isLoginFault(error) ? error : undefined;
  }
}
