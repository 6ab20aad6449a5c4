/** CEL and templates, each within a budget of steps. */
export { stepsTaken } from "./budget.ts";
export { type Clue, compileClue } from "./clues.ts";
export { compileExpression, type Expression, type Variables } from "./compile.ts";
export { ExpressionError } from "./error.ts";
export { compileLabels } from "./labels.ts";
export * from "./limits.ts";
export { compileJsonTemplate, compileTemplate, type Parts, TemplateError } from "./template.ts";
