import { assertArgument } from "../../protocol/errors";

type OptionRule = [description: string, isValid: (value: unknown) => boolean];

const createTypeRule = (type: string): OptionRule => [`a ${type}`, (value) => typeof value === type];
const createEnumRule = (...values: unknown[]): OptionRule => [
  `one of ${values.join(", ")}`,
  (value) => values.includes(value),
];

const OPTION_RULES: Record<keyof CAT.PanelOptions, OptionRule> = {
  title: createTypeRule("string"),
  position: createEnumRule("top-left", "top-right", "bottom-left", "bottom-right"),
  width: ["a positive number of pixels", (value) => Number.isFinite(value) && (value as number) > 0],
  theme: createEnumRule("auto", "light", "dark"),
  css: createTypeRule("string"),
  open: createTypeRule("boolean"),
  onClose: createTypeRule("function"),
};

/** Throws for an invalid value, and warns about an unknown option. */
export function checkPanelOptions(options: CAT.PanelOptions): void {
  assertArgument(typeof options === "object" && options, 'createPanel: "options" must be an object.');
  for (const [name, value] of Object.entries(options)) {
    if (Object.hasOwn(OPTION_RULES, name)) {
      const [description, isValid] = OPTION_RULES[name as keyof CAT.PanelOptions];
      assertArgument(value === undefined || isValid(value), `createPanel: "${name}" must be ${description}.`);
    } else {
      console.warn(`Margay: createPanel has no option "${name}". Use ${Object.keys(OPTION_RULES).join(", ")}.`);
    }
  }
}
