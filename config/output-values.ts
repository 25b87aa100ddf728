/** Which values the library takes as Outputs, and what stands for one that a preview does not know yet. */
import { type Fields, fieldsAt, isFields, mergeAt } from "../kube/fields";
import { valuesAsMap } from "./charts";
import { namesAResource, type Path } from "./secret-settings";

/** Valid as a name, a label's value and base64. Its length is a multiple of 4. */
const WORD = "xnotknownyetwordx000";

const EDGE = "(edge|edges\\.[^.]+)";
const SITE = "(https|sites\\.[^.]+)";

/**
 * Each setting, and all that is inside it, with what stands for the whole setting. Undefined leaves it out.
 * The issuer of a named site is named after its contact, account and solver, so only `https` takes Outputs for those.
 */
const TAKES_OUTPUT: readonly (readonly [setting: string, whole: unknown])[] = [
  ["addons\\.[^.]+\\.(values|secretValues)", undefined],
  [
    `(addons\\.[^.]+|${EDGE})\\.patches\\.\\d+\\.patch`,
    { metadata: { annotations: { "cluster-addons/patch": WORD } } },
  ],
  [`${EDGE}\\.(service|ingress)Annotations`, { "cluster-addons/annotations": WORD }],
  ["imageRegistry", `${WORD}.invalid`],
  ["tags", undefined],
  [`${SITE}\\.acme\\.secrets\\.[^.]+`, { value: WORD }],
  [`${SITE}\\.certificate\\.(crt|key)`, WORD],
  [`${SITE}\\.(trustBundle|acme\\.caBundle)`, undefined],
  ["https\\.acme\\.email", `${WORD}@${WORD}.org`],
  ["https\\.acme\\.externalAccountBinding\\.keyID", WORD],
  ["https\\.acme\\.dns01\\.[^.]+", { value: WORD }],
];

/** A key may have dots in it, as a Secret's name does. */
function dotted(path: Path): string {
  return path.map((key) => String(key).replaceAll(".", "_")).join(".");
}

export function takesOutput(path: Path): boolean {
  const isValue = TAKES_OUTPUT.some(([setting]) => new RegExp(`^${setting}(\\.|$)`).test(dotted(path)));
  return isValue && !namesAResource({ path, value: undefined });
}

/** Nothing tells the type of an unknown Output, and the preflight would stumble over text in place of a list or an amount. */
const TEXT_IN_PATCH = /\.((annotations|labels|nodeSelector|data|stringData|args|command)\.[^.]+|value|image)$/;

/** Undefined where the value is left out. */
export function standInFor(path: Path): unknown {
  const whole = TAKES_OUTPUT.find(([setting]) => new RegExp(`^${setting}$`).test(dotted(path)));
  if (whole) return whole[1];
  return /^(edge|(addons|edges)\.[^.]+)\.patches\./.test(dotted(path)) && !TEXT_IN_PATCH.test(dotted(path))
    ? undefined
    : WORD;
}

/** The word, and what base64 makes of it wherever in a text it starts. */
const FORMS = [WORD, ...[0, 1, 2].map((skip) => Buffer.from(WORD.slice(skip)).toString("base64").slice(0, 20))];

export function holdsStandIn(text: string): boolean {
  return FORMS.some((form) => text.includes(form));
}

export function withStandInNamed(text: string): string {
  return text.replaceAll(WORD, "[an Output]");
}

/** A chart then has its own defaults for them. */
export function withoutStandIns(values: Fields): Fields {
  const isKnown = (value: unknown): boolean => typeof value !== "string" || !holdsStandIn(value);
  const within = (value: unknown): unknown =>
    Array.isArray(value) ? value.filter(isKnown).map(within) : isFields(value) ? withoutStandIns(value) : value;
  return Object.fromEntries(
    Object.entries(values).flatMap(([key, value]) => (isKnown(value) ? [[key, within(value)]] : [])),
  );
}

/** Only `secretValues` are followed through a chart's templates, so a secret among its `values` is moved there. */
export function withSecretValuesMoved(config: Fields, secrets: readonly Path[]): Fields {
  return secrets.reduce((settings, [section, addon, key, ...within]) => {
    if (section !== "addons" || key !== "values") return settings;
    const entry = fieldsAt(settings, "addons", String(addon));
    const [values, secretValues] = [entry.values, entry.secretValues ?? {}].map(valuesAsMap);
    // The settings' check says what is wrong with them.
    if (!values || !secretValues) return settings;
    const [plain, secret] = move(values, secretValues, within);
    return mergeAt(settings, ["addons", String(addon)], { values: plain, secretValues: secret });
  }, config);
}

/** Helm merges no lists, so a list moves whole. What is in `to` already wins, as it would in Helm's merge. */
function move(from: Fields, to: Fields, [step, ...rest]: Path): [from: Fields, to: Fields] {
  if (step === undefined) {
    return Object.keys(from).reduce<[Fields, Fields]>(([plain, secret], key) => move(plain, secret, [key]), [from, to]);
  }
  const { [step]: value, ...others } = from;
  const there = to[step];
  if (value === undefined) return [from, to];
  if (!isFields(value) || !isFields(there ?? {}))
    return [others, { ...to, [step]: there === undefined ? value : there }];
  const [plain, secret] = move(value, fieldsAt(there), rest);
  return [
    { ...from, [step]: plain },
    { ...to, [step]: secret },
  ];
}
