// Installs the named tools, or all of them. Tests would do it themselves, but against their timeouts.
import { tool, TOOL_NAMES } from "./index";

async function main(names: string[]): Promise<void> {
  for (const name of names) {
    try {
      const known = TOOL_NAMES.find((candidate) => candidate === name);
      if (!known) throw new Error(`No tool is named ${name}. Choose from ${TOOL_NAMES.join(", ")}`);
      console.log(`${known}: ${await tool(known)}`);
    } catch (error) {
      console.error((error as Error).message);
      process.exitCode = 1;
    }
  }
}

void main(process.argv.length > 2 ? process.argv.slice(2) : TOOL_NAMES);
