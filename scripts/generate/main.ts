// Writes the files that are derived from the sources. With --check, it only compares them.

import fs from "node:fs";
import { apiReports } from "./apiReports";
import { reference } from "./reference";
import { schema } from "./schema";

async function main(check: boolean): Promise<void> {
  const files = {
    ...apiReports(),
    "docs/reference.md": await reference(),
    "schema.json": schema(),
  };
  for (const [file, text] of Object.entries(files)) {
    const saved = fs.existsSync(file) ? fs.readFileSync(file, "utf8") : "";
    if (saved.replaceAll("\r\n", "\n") === text) continue;
    if (check) {
      console.error(`${file} is out of date. Run npm run generate, and review the difference.`);
      process.exitCode = 1;
    } else {
      fs.writeFileSync(file, text);
      console.log(`Wrote ${file}`);
    }
  }
}

void main(process.argv.includes("--check"));
