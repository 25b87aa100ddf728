/** Why a run stops. Each cause is also an exit code. */
const EXIT_CODES = { "not-ready": 1, "bad-input": 2, "cannot-check": 3 } as const;

/** An error whose message is all that a user needs: it is shown with no stack trace. */
export class Failure extends Error {
  readonly exitCode: number;

  constructor(cause: keyof typeof EXIT_CODES, problem: string, remedy?: string) {
    super(remedy ? `${problem}\nFix: ${remedy}` : problem);
    this.name = "Failure";
    this.exitCode = EXIT_CODES[cause];
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Node's code for a system or TLS error, such as ECONNREFUSED. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}

/** Like Promise.all, but one Failure tells of everything that was wrong with the input. */
export async function allOrRefuse<T>(work: readonly Promise<T>[]): Promise<T[]> {
  const results = await Promise.allSettled(work);
  const errors = results.flatMap((result): unknown[] => (result.status === "rejected" ? [result.reason] : []));
  if (errors.length === 0) return Promise.all(work);
  const defect = errors.find((error) => !(error instanceof Failure));
  if (defect !== undefined || errors.length === 1) throw defect ?? errors[0];
  throw new Failure("bad-input", errors.map(messageOf).join("\n\n"));
}
