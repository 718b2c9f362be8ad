import fs from "node:fs";
import path from "node:path";
import { unpackDeb } from "./apt";
import { type Package, revisionOf } from "./cache";
import { requireProgram, run } from "./commands";

export function conda(name: string, version: string): Package {
  return {
    id: `${name}-${version}`,
    async install(folder) {
      const installer = requireProgram("micromamba", "mamba", "conda");
      const channel = ["--override-channels", "--channel", "conda-forge"];
      fs.rmdirSync(folder); // They refuse a folder that exists.
      await run(installer, ["create", "--yes", "-p", folder, ...channel, `${name}=${version}`]);
    },
  };
}

/** `others` go into the same environment, each as `name==version`. */
export function pypi(name: string, version: string, ...others: string[]): Package {
  return {
    id: ["python", name, version, ...others].join("-").replaceAll("==", "-"),
    install: (folder) => createVenv(folder, [`${name}==${version}`, ...others]),
  };
}

export function debian(name: string): Package {
  return {
    id: `debian-${name}`,
    async install(folder) {
      await unpackDeb(name, folder);
      fs.symlinkSync("usr/bin", path.join(folder, "bin"));
    },
  };
}

export function pulumiRelease(version: string): Package {
  return {
    id: `pulumi-release-${version}`,
    async install(folder) {
      const script = path.join(folder, "install.sh");
      const download = ["-fsSL", "--connect-timeout", "10", "-o", script, "https://get.pulumi.com"];
      await run(requireProgram("curl"), download);
      await run("sh", [script, "--version", version, "--install-root", folder, "--no-edit-path"]);
      fs.accessSync(path.join(folder, "bin", "pulumi"), fs.constants.X_OK);
    },
  };
}

export function pulumiFromSource(version: string): Package {
  const main = "github.com/pulumi/pulumi/pkg/v3/cmd/pulumi";
  return {
    id: `pulumi-source-${version}`,
    install: (folder) => goBuild(path.join(folder, "bin", "pulumi"), onPulumi(version, main)),
  };
}

/** Pulumi's SDK generators, without the language hosts through which the CLI calls them. */
export function pulumiCodegen(version: string): Package {
  const main = path.join(__dirname, "pulumi-codegen.go");
  return {
    id: `pulumi-codegen-${version}-${revisionOf(main)}`,
    install: (folder) =>
      goBuild(path.join(folder, "bin", "pulumi-codegen"), onPulumi(version, main)),
  };
}

/** The language host of YAML programs. It compiles only against the Pulumi that it pins itself. */
export function yamlHost(version: string): Package {
  const module = "github.com/pulumi/pulumi-yaml";
  return {
    id: `pulumi-yaml-${version}`,
    install: (folder) =>
      goBuild(path.join(folder, "bin", "pulumi-language-yaml"), {
        module: `${module}@v${version}`,
        main: `${module}/cmd/pulumi-language-yaml`,
        compilerFlags: "-dwarf=false",
        variable: `${module}/pkg/version.Version=v${version}`,
      }),
  };
}

/** Builds with the same module and flags share what Go has compiled. */
function onPulumi(version: string, main: string): GoBuild {
  return {
    module: `github.com/pulumi/pulumi/pkg/v3@v${version}`,
    main,
    compilerFlags: "-dwarf=false",
    variable: `github.com/pulumi/pulumi/sdk/v3/go/common/version.Version=v${version}`,
  };
}

/** `revision` is the Go module's version, and `version` what the plugin tells the engine. */
export function kubernetesPlugin(revision: string, version: string): Package {
  return {
    id: `pulumi-kubernetes-${revision}`,
    install: (folder) =>
      goBuild(path.join(folder, "bin", "pulumi-resource-kubernetes"), {
        module: `github.com/pulumi/pulumi-kubernetes/provider/v4@${revision}`,
        main: path.join(__dirname, "kubernetes-plugin.go"),
        // Unoptimised, since the build takes far longer than the tests that use it.
        compilerFlags: "-N -l -dwarf=false",
        variable: `main.version=${version}`,
      }),
  };
}

/** Debian's cloud-init behind a wrapper that can validate and do nothing else. */
export const cloudInitValidator: Package = {
  id: "cloud-init-validator",
  async install(folder) {
    await unpackDeb("cloud-init", folder);
    const imports = "configobj jinja2 jsonpatch jsonschema oauthlib pyserial pyyaml requests";
    await createVenv(folder, imports.split(" "));
    const wrapper = path.join(folder, "bin", "cloud-init");
    fs.copyFileSync(path.join(__dirname, "cloud-init.sh"), wrapper);
    fs.chmodSync(wrapper, 0o755);
  },
};

async function createVenv(folder: string, requirements: string[]): Promise<void> {
  await run(requireProgram("python3"), ["-m", "venv", folder]);
  await run(path.join(folder, "bin", "python"), ["-m", "pip", "install", ...requirements]);
}

interface GoBuild {
  module: string;
  /** An import path, or a Go file. */
  main: string;
  compilerFlags: string;
  /** `name=value`, set by the linker. */
  variable: string;
}

async function goBuild(output: string, build: GoBuild): Promise<void> {
  const go = requireProgram("go");
  const cwd = path.join(path.dirname(output), "..", "module");
  const options = { cwd, env: { CGO_ENABLED: "0", GOWORK: "off" } };
  const flags = [`-gcflags=all=${build.compilerFlags}`, `-ldflags=-s -w -X ${build.variable}`];
  console.error(`Compiling ${path.basename(output)}, which takes some minutes, once`);
  fs.mkdirSync(cwd);
  await run(go, ["mod", "init", "build"], options);
  await run(go, ["get", build.module], options);
  await run(go, ["build", "-mod=mod", ...flags, "-o", output, build.main], options);
}
