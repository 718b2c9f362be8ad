// Bundles the controller into the one file that its ConfigMap holds.
import fs from "node:fs";
import { build } from "esbuild";

const OUTPUT = "dist/controller/bundle.cjs";

/**
 * The licences of the packages that have code in the bundle, as a comment.
 * @param {import("esbuild").Metafile} metafile
 */
function licences({ outputs }) {
  const files = Object.entries(outputs[OUTPUT].inputs).filter(
    ([, { bytesInOutput }]) => bytesInOutput,
  );
  const folders = files.flatMap(
    ([file]) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? [],
  );
  const notices = [...new Set(folders)].sort().map((folder) => {
    const { name, version } = JSON.parse(fs.readFileSync(`${folder}/package.json`, "utf8"));
    const file = fs
      .readdirSync(folder)
      .sort()
      .find((each) => /^licen[cs]e/i.test(each));
    if (!file) throw new Error(`${name} is in the controller's bundle, and has no licence file`);
    return `${name} ${version}\n\n${fs.readFileSync(`${folder}/${file}`, "utf8")}`;
  });
  const text = [fs.readFileSync("LICENSE", "utf8"), ...notices].join("\n\n");
  return text.replace(/\r/g, "").replace(/^/gm, "// ") + "\n";
}

/**
 * esbuild keeps all of zod, with every locale, for `{ z }`. For `* as z` it keeps what is used.
 * @type {import("esbuild").Plugin}
 */
const shakeZod = {
  name: "shake-zod",
  setup: (bundler) =>
    bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => ({
      contents: fs.readFileSync(path, "utf8").replace('{ z } from "zod"', '* as z from "zod"'),
      loader: "ts",
    })),
};

export async function bundleController() {
  const { outputFiles, metafile } = await build({
    entryPoints: ["src/controller/main.ts"],
    outfile: OUTPUT,
    bundle: true,
    platform: "node",
    target: "node20",
    // Names and short lines are kept, so that a stack trace in the pod's log can be read.
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    legalComments: "none",
    plugins: [shakeZod],
    metafile: true,
    write: false,
  });
  const text = outputFiles[0].text + licences(metafile);
  // A test that runs beside a build must not read half of it.
  const isCurrent = fs.existsSync(OUTPUT) && fs.readFileSync(OUTPUT, "utf8") === text;
  if (!isCurrent) fs.writeFileSync(OUTPUT, text);
}
