// Installs tools ahead of the tests, which would do it themselves, but against their timeouts.
//
// npm run tools                  all that the tests need
// npm run tools -- helm etcd     the named ones
// npm run tools -- --go          those that are compiled with Go, which takes minutes
// npm run tools -- --no-go       all the others

import { GO_TOOLS, TEST_TOOLS, tool, TOOL_NAMES, type ToolName } from "./index";

function toolsFor(word: string): readonly ToolName[] {
  if (word === "--go") return GO_TOOLS;
  if (word === "--no-go") return TEST_TOOLS.filter((name) => !GO_TOOLS.includes(name));
  const known = TOOL_NAMES.find((name) => name === word);
  if (!known) throw new Error(`No tool is named ${word}. Choose from ${TOOL_NAMES.join(", ")}`);
  return [known];
}

function fail(error: Error): void {
  console.error(error.message);
  process.exitCode = 1;
}

async function main(words: string[]): Promise<void> {
  const names = words.length > 0 ? words.flatMap(toolsFor) : TEST_TOOLS;
  for (const name of names) {
    await tool(name).then((executable) => console.log(`${name}: ${executable}`), fail);
  }
}

main(process.argv.slice(2)).catch(fail);
