// `pulumi package add` runs `npm install` here. A clone has yet to be built. The packed package has
// its build, and no sources.
const { execSync } = require("node:child_process");
const fs = require("node:fs");

if (fs.existsSync("../src")) execSync("npm run --silent build", { cwd: "..", stdio: "inherit" });
