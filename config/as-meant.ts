/**
 * Pulumi changes some values between a stack file and the program. It writes a date out as Go prints a time, and hands
 * a null over as empty text. `pulumi config set --path` makes a flag or a number of any text that looks like one.
 * The program and the commands both undo that here, so that they agree.
 */
import { type Fields, fieldsAt, isFields, valueAt } from "../kube/fields";
import { numberIn } from "../kube/yaml";

type Path = readonly (string | number)[];

const GO_TIME = /^(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d(?:\.\d+)?) ([-+]\d\d)(\d\d) \S+$/;

/** The places that take only text. In a path, an index is `#`, and line breaks part the keys, which may hold dots. */
const TEXT_PLACES = [
  "(edge|edges KEY) (serviceAnnotations|ingressAnnotations) KEY",
  "tags KEY",
  "addons KEY version",
  "(addons KEY )?placement (nodeSelector KEY|tolerations # value)",
  "(edge|edges KEY|addons KEY) patches # patch (data|stringData) KEY",
  "(edge|edges KEY|addons KEY) patches # patch (KEY )*(annotations|metadata labels|matchLabels|nodeSelector) KEY",
  "(edge|edges KEY|addons KEY) patches # patch (KEY )*(containers|initContainers) # (env # value|args #|command #)",
].map((place) => new RegExp(`^${place.replaceAll(" ", "\n").replaceAll("KEY", "[^\\n]+")}$`));

/** `spelled` are the settings as the file spells them, where there is a file. */
export function asMeant(settings: Fields, spelled: unknown): Fields {
  const restore = (value: unknown, path: Path): unknown => {
    if (Array.isArray(value)) return value.map((item, index) => restore(item, [...path, index]));
    if (value === "" && isNullAt(spelled, path) && (settings.extends !== undefined || removesField(path))) return null;
    if (!isFields(value)) return scalarAsMeant(value, valueAt(spelled, ...path), path);
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, restore(item, [...path, key])]));
  };
  return fieldsAt(restore(settings, []));
}

/** The file counts only where it has this same value, since the settings may have come from elsewhere. */
function scalarAsMeant(value: unknown, written: unknown, path: Path): unknown {
  const text = typeof written === "string" ? written : "";
  if (typeof value === "string") return GO_TIME.test(value) ? timeAsMeant(value, text) : value;
  if ((typeof value !== "number" && typeof value !== "boolean") || !takesText(path)) return value;
  return numberIn(text) === value || text.toLowerCase() === String(value) ? text : String(value);
}

function isNullAt(root: unknown, path: Path): boolean {
  const [holder, key = ""] = [valueAt(root, ...path.slice(0, -1)), path.at(-1)];
  return (Array.isArray(holder) ? holder[Number(key)] : fieldsAt(holder)[key]) === null;
}

/** Elsewhere, and with nothing beneath to remove, a key with no value is empty text. */
function removesField(path: Path): boolean {
  return path.some((key) => key === "patch" || key === "values" || key === "secretValues");
}

function takesText(path: Path): boolean {
  const joined = path.map((key) => (typeof key === "number" ? "#" : key)).join("\n");
  return TEXT_PLACES.some((place) => place.test(joined));
}

/** Pulumi also writes its own form back into the file. Midnight in UTC is then taken for a date. */
function timeAsMeant(value: string, written: string): string {
  const [, date = "", time = "", hours, minutes] = GO_TIME.exec(value) ?? [];
  const isSame = written.startsWith(date) && (written === date ? time === "00:00:00" : written.includes(time));
  if (isSame && written !== value) return written;
  const zone = `${hours}:${minutes}`.replace("+00:00", "Z");
  return time === "00:00:00" && zone === "Z" ? date : `${date}T${time}${zone}`;
}
