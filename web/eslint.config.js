import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

export default defineConfig({ ignores: ["dist"] }, js.configs.recommended, typescript.configs.strict, {
  files: ["src/**"],
  rules: {
    "no-restricted-syntax": [
      "error",
      {
        selector:
          ":matches(Identifier, JSXIdentifier)[name=/^(dangerouslySetInnerHTML|innerHTML|outerHTML)$/]",
        message: "Catalog, shopper and model text stays text. Use the Markdown component for rich text.",
      },
    ],
  },
});
