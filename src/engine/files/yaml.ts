import { type Document, isMap, isNode, isScalar, isSeq, Lexer, LineCounter, parseDocument, Parser, visit } from "yaml";
import * as z from "zod";
import { getErrorMessage } from "../../core/errors";
import { suggestName } from "./suggest";
import { type Checked, createProblem, normalize, type Problem } from "./text";

// eslint-disable-next-line no-control-regex
const CONTROL = /[\x00-\x08\x0b-\x1f]/;

const MAX_DEPTH = 32;
const MAX_TOKENS = 20_000;

/** The library builds a document by recursion, which deep nesting turns into a crash of the whole process. */
function findExceededLimit(text: string): string | undefined {
  const parser = new Parser();
  let tokens = 0;
  for (const token of new Lexer().lex(text)) {
    Array.from(parser.next(token));
    if (parser.stack.length > MAX_DEPTH) return `This YAML nests deeper than the limit of ${MAX_DEPTH}.`;
    if (++tokens > MAX_TOKENS) return `This YAML holds more than the limit of ${MAX_TOKENS} tokens.`;
  }
  return undefined;
}

/** Where the deepest part of `path` that the document has begins; for a mapping's entry, that is its key. */
function findOffset(document: Document, path: readonly PropertyKey[]): number {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (const step of path) {
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && String(key.value) === step) : undefined;
    const start: unknown = pair?.key ?? (isSeq(node) ? node.items[Number(step)] : undefined);
    if (!isNode(start)) break;
    offset = start.range?.[0] ?? offset;
    node = pair ? pair.value : start;
  }
  return offset;
}

function describeIssue(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === "unrecognized_keys") {
    const known = issue.inst instanceof z.ZodObject ? Object.keys(issue.inst.shape) : [];
    return issue.keys.map((key) => `Unknown key "${key}". ${suggestName(key, known)}`).join(" ");
  }
  if (issue.code === "invalid_key") return issue.issues[0]?.message;
  if (issue.code !== "invalid_type") return undefined;
  if (issue.input === undefined) return "This key is required.";
  if (issue.input === null) return "This key has no value.";
  const expected: Record<string, string> = {
    object: '"key: value" pairs, with a space after each colon',
    record: '"key: value" pairs, with a space after each colon',
    array: "a list, such as [a, b]",
    string: "text (put it in quotes)",
    boolean: "true or false",
    int: "a whole number",
    number: "a number, such as 0.7",
  };
  return `Expected ${expected[issue.expected] ?? issue.expected}, but found ${JSON.stringify(issue.input).slice(0, 60)}.`;
}

/** What a value plainly means, where only its letter case or its quotes are wrong. */
function describeYamlError(issue: z.core.$ZodIssue, value: unknown): unknown {
  if (typeof value !== "string") return undefined;
  if (issue.code === "invalid_value") return issue.values.find((known) => String(known) === value.toLowerCase());
  if (issue.code === "invalid_union")
    return issue.errors
      .flat()
      .map((inner) => describeYamlError(inner, value))
      .find((meant) => meant !== undefined);
  const wantsNumber = issue.code === "invalid_type" && issue.expected === "number";
  return wantsNumber && /^-?\d+(\.\d+)?$/.test(value) ? Number(value) : undefined;
}

/** A document's data as the schema gets it, and the errors that prevented the rewrite. */
export interface Rewritten {
  data: unknown;
  issues: { path: PropertyKey[]; message: string }[];
  /** Maps a path in `data` to the path in the document. */
  getSourcePath: (path: PropertyKey[]) => PropertyKey[];
}

/** Parses YAML against a schema and puts each problem on its line. `linesBefore` is for YAML inside a larger file. */
export function checkYaml<T>(
  text: string,
  schema: z.ZodType<T>,
  linesBefore = 0,
  rewrite = (data: unknown): Rewritten => ({ data, issues: [], getSourcePath: (path) => path }),
): Checked<T> {
  const source = normalize(text);
  const excess = findExceededLimit(source);
  if (excess) return { problems: [createProblem(linesBefore + 1, excess)] };
  const lineCounter = new LineCounter();
  const document = parseDocument(source, { lineCounter, prettyErrors: false, logLevel: "error" });
  const createProblemAt = (offset: number, message: string) =>
    createProblem(linesBefore + lineCounter.linePos(offset).line, message);

  const problems: Problem[] = document.errors.slice(0, 1).map(({ pos, message, code }) => {
    if (/^\s*```/.test(text)) return createProblemAt(0, "This is not valid YAML. Remove the lines of ``` around it.");
    const hint = code === "BLOCK_AS_IMPLICIT_KEY" ? ' Put a value that holds ": " in quotes.' : "";
    return createProblemAt(pos[0], `This is not valid YAML. ${message}.${hint}`);
  });
  if (problems.length > 0) return { problems };
  visit(document, {
    Alias(_, alias, parents) {
      const { source, range } = alias;
      if (!alias.resolve(document))
        problems.push(
          createProblemAt(
            range?.[0] ?? 0,
            `This is not valid YAML. Put *${source} in quotes: an unquoted * starts an alias.`,
          ),
        );
      if (parents.some((parent) => isNode(parent) && parent.anchor === source))
        problems.push(createProblemAt(range?.[0] ?? 0, `*${source} stands inside the value that it names.`));
    },
    Scalar(_, { value, range }) {
      if (typeof value !== "string" || !CONTROL.test(value)) return;
      problems.push(
        createProblemAt(range?.[0] ?? 0, "In double quotes a backslash makes a control character. Use single quotes."),
      );
    },
  });
  if (problems.length > 0) return { problems };

  let data: unknown;
  try {
    data = document.toJS() ?? {};
  } catch (error) {
    return { problems: [createProblemAt(0, `This is not valid YAML. ${getErrorMessage(error)}.`)] };
  }
  const { data: rewritten, issues, getSourcePath } = rewrite(data);
  const report = (path: PropertyKey[], message: string, linePath = path) => {
    const problem = createProblemAt(
      findOffset(document, linePath),
      (path.length > 0 ? `${path.join(".")}: ` : "") + message,
    );
    if (!problems.some((other) => other.message === problem.message)) problems.push(problem);
  };
  for (const { path, message } of issues) report(path, message);
  if (problems.length > 0) return { problems };
  // Compiling a schema takes longer than parsing one file with it.
  const parseContext = { error: describeIssue, jitless: true };
  let result = schema.safeParse(rewritten, parseContext);
  if (!result.success) {
    for (const issue of result.error.issues) {
      const meant = describeYamlError(issue, document.getIn(getSourcePath(issue.path)));
      if (meant !== undefined) document.setIn(getSourcePath(issue.path), meant);
    }
    result = schema.safeParse(rewrite(document.toJS() ?? {}).data, parseContext);
  }
  if (result.success) return { value: result.data, problems };
  for (const issue of result.error.issues) {
    const path = getSourcePath(issue.path);
    report(path, issue.message, issue.code === "unrecognized_keys" ? [...path, ...issue.keys.slice(0, 1)] : path);
  }
  return { problems };
}
