// npm run schema
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { outputsSchema } from "./outputs-schema";
import { stackFileSchema } from "./stack-file-schema";

writeFileSync(join(__dirname, "../../settings.schema.json"), JSON.stringify(stackFileSchema()));
writeFileSync(join(__dirname, "../../outputs.schema.json"), JSON.stringify(outputsSchema()));
