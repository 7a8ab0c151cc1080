import js from "@eslint/js";
import globals from "globals";

const browser = ["relay/**/*.js"];

export default [
  { ignores: ["**/node_modules/", "**/testdata/", "dist/", ".tools/"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { ignores: browser, languageOptions: { globals: globals.node } },
  { files: browser, languageOptions: { globals: globals.browser } },
];
