import js from "@eslint/js";
import globals from "globals";

const READS_MARKUP = ["innerHTML", "outerHTML", "insertAdjacentHTML"];

export default [
  { ignores: ["*", "!softdhn/", "!tests/"] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: "error",
      "no-eval": "error",
      "no-nested-ternary": "error",
      "no-shadow": "error",
      "prefer-const": "error",
      "no-restricted-properties": [
        "error",
        ...READS_MARKUP.map((property) => ({ property, message: "Users' text must stay text." })),
      ],
    },
  },
];
