import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import tseslint from "typescript-eslint";

/** The folders of src/, from the top down. Each may import those below it. */
const LAYERS = [
  "plugin",
  "components",
  "provider",
  "cli",
  "automation",
  "controller",
  "messages",
  "reconcile",
  "clients",
  "installation",
  "autoscaler",
  "explain",
  "plan",
  "template",
  "bootstrap",
  "validate",
  "model",
];
const PULUMI_LAYERS = ["plugin", "components", "provider"];

const PULUMI = {
  regex: "^@pulumi/",
  message: "Only plugin/, components/ and provider/ know Pulumi.",
};
const ENTRY_POINT = {
  regex: "^(\\.\\.(/index(\\.js)?|/)?|pulumi-hcloud-nodegroup(/.*)?)$",
  message: "Import from the module itself, not from the package's entry point.",
};

function folders(names, message) {
  return { regex: `^(\\./)?(\\.\\./)+(${names.join("|")})(/|$)`, message };
}

function forbidImports(files, patterns) {
  // no-restricted-imports does not see import(), by which modules are loaded lazily.
  const dynamicImports = patterns.map(({ regex, message }) => ({
    selector: `ImportExpression[source.value=/${regex.replaceAll("/", "\\x2f")}/]`,
    message,
  }));
  return {
    files: [files],
    rules: {
      "no-restricted-imports": ["error", { patterns }],
      "no-restricted-syntax": ["error", ...dynamicImports],
    },
  };
}

const importDirection = [
  forbidImports("src/*.ts", [
    PULUMI,
    { regex: "^\\./testing(/|$)", message: "The simulator has an entry point of its own." },
  ]),
  ...LAYERS.map((layer, depth) =>
    forbidImports(`src/${layer}/**`, [
      ENTRY_POINT,
      ...(depth > 0 ? [folders(LAYERS.slice(0, depth), `That is above ${layer}/.`)] : []),
      ...(layer === "cli" ? [] : [folders(["testing"], "Only cli/ may use the simulator.")]),
      ...(PULUMI_LAYERS.includes(layer) ? [] : [PULUMI]),
    ]),
  ),
  forbidImports("src/testing/*", [
    PULUMI,
    { regex: "^\\.\\.(/|$)", message: "The simulator shares no code with what it tests." },
  ]),
  // In its subfolders, ../kubernetes is the simulator's own.
  forbidImports("src/testing/*/*", [
    PULUMI,
    { regex: "^\\.\\./\\.\\.(/|$)", message: "The simulator shares no code with what it tests." },
  ]),
];

export default defineConfig(
  globalIgnores(["dist", "coverage", "sdks"]),
  js.configs.recommended,
  tseslint.configs.recommended,
  {
    rules: {
      eqeqeq: ["error", "always", { null: "ignore" }],
      "@typescript-eslint/no-unused-vars": [
        "error",
        { argsIgnorePattern: "^_", ignoreRestSiblings: true },
      ],
    },
  },
  {
    files: ["src/**/*.ts"],
    extends: [tseslint.configs.recommendedTypeCheckedOnly],
    languageOptions: {
      parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname },
    },
    rules: {
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
      "@typescript-eslint/switch-exhaustiveness-check": [
        "error",
        { considerDefaultExhaustiveForUnions: true },
      ],
      // `async` without `await` is how a method of an asynchronous interface rejects.
      "@typescript-eslint/require-await": "off",
    },
  },
  importDirection,
  {
    files: ["sdk-tests/**"],
    rules: {
      // Tests read untyped JSON, and chai has assertions such as `expect(x).to.be.empty`.
      "@typescript-eslint/no-explicit-any": "off",
      "@typescript-eslint/no-unused-expressions": "off",
    },
  },
  {
    files: ["**/*.{js,cjs,mjs}"],
    languageOptions: { globals: { console: "readonly", process: "readonly" } },
  },
  {
    files: ["**/*.{js,cjs}"],
    languageOptions: { sourceType: "commonjs" },
    rules: { "@typescript-eslint/no-require-imports": "off" },
  },
);
