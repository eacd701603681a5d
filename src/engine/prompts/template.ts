import Handlebars from "handlebars/dist/cjs/handlebars.js";
import { getErrorMessage } from "../../core/errors";
import { suggestName } from "../files/suggest";
import { createProblem, type Problem } from "../files/text";

/** What a template's body uses, by the line of first use. */
export interface Usage {
  variables: Map<string, number>;
  /** Each `{{media}}`: `image`, or `images.NAME`. */
  media: { url: string; line: number }[];
  /** The names that follow `images.`, in a `{{media}}` or a condition. */
  imageNames: Set<string>;
  problems: Problem[];
}

const ROLES = ["system", "user", "model"];
/** The blocks that keep the variables in scope, with the number of arguments of each. */
const BLOCKS: Record<string, number> = { if: 1, unless: 1, ifEquals: 2, unlessEquals: 2 };
const MAX_DEPTH = 20;
/** A tag such as {{x}} is three tokens, and a run of plain text is one. */
const MAX_TOKENS = 2000;

export const RESERVED_VARIABLES = [
  ...["role", "media", "history", "section", "json", "log", "lookup", "each", "with", "image", "images"],
  ...Object.keys(BLOCKS),
];

/** Spellings that Handlebars would garble, or reject with a message that does not help. */
const PITFALLS: [RegExp, Problem["severity"], string][] = [
  [/\\boxed\{\{\{/, "error", "This renders without its braces. To box a variable, write \\boxed{ {{~name~}} }."],
  [/\\boxed\{\{(?![{!#~]|role\b)/, "error", "Double braces are for variables. Write \\boxed{1} or \\boxed{}."],
  [/<<<dotprompt:/, "error", 'Write {{role "user"}} or {{media url=image}} in place of a marker.'],
  [/\\\{\{/, "warning", "A backslash before {{ leaves the variable unfilled."],
];

const getNodeName = (node: hbs.AST.Node) => String((node as hbs.AST.PathExpression).original);

/** Parentheses call any helper, such as `log`, and named arguments can hold them. */
const callsHelper = ({ params, hash }: hbs.AST.BlockStatement) =>
  hash !== undefined || params.some(({ type }) => type === "SubExpression");

interface Lexer {
  yy: object;
  done: boolean;
  setInput(text: string): void;
  lex(): unknown;
}

/** Handlebars' parser takes minutes over deep nesting, so its lexer, which does not, measures the body first. */
function parse(body: string): hbs.AST.Program {
  const { lexer } = (Handlebars as unknown as { Parser: { lexer: Lexer } }).Parser;
  lexer.yy = {};
  lexer.setInput(body);
  for (let tokens = 0; !lexer.done; tokens++) {
    if (tokens > MAX_TOKENS) throw new Error(`Its tags hold more than the limit of ${MAX_TOKENS} tokens`);
    lexer.lex();
  }
  return Handlebars.parse(body);
}

/** The line of the innermost block that is never closed. Handlebars reports the end of the file. */
function findUnclosedBlock(body: string): number | undefined {
  const openLines: number[] = [];
  body.split("\n").forEach((text, index) => {
    for (const [, sign] of text.matchAll(/\{\{~?([#/])/g)) {
      if (sign === "#") openLines.push(index + 1);
      else openLines.pop();
    }
  });
  return openLines.at(-1);
}

/** Finds what a body uses and what is wrong with it. `linesBefore` is the length of the front matter. */
export function inspectTemplate(body: string, linesBefore: number): Usage {
  const usage: Usage = { variables: new Map(), media: [], imageNames: new Set(), problems: [] };
  body.split("\n").forEach((text, index) => {
    for (const [pattern, severity, message] of PITFALLS)
      if (pattern.test(text)) usage.problems.push({ line: linesBefore + index + 1, severity, message });
  });
  if (usage.problems.some(({ severity }) => severity === "error")) return usage;

  const getLine = (node: hbs.AST.Node) => linesBefore + node.loc.start.line;
  const fail = (node: hbs.AST.Node, message: string) => void usage.problems.push(createProblem(getLine(node), message));
  const use = (node: hbs.AST.Node) => {
    const name = getNodeName(node).replace(/^this\./, "");
    if (/^images\.\w+$/.test(name)) usage.imageNames.add(name.slice("images.".length));
    else if (!usage.variables.has(name)) usage.variables.set(name, getLine(node));
  };

  function visitMustache(node: hbs.AST.MustacheStatement): void {
    const name = getNodeName(node.path);
    const pairs = (node.hash as hbs.AST.Hash | undefined)?.pairs ?? [];
    if (name === "role") {
      const [role] = node.params;
      if (role?.type !== "StringLiteral" || !ROLES.includes(getNodeName(role)) || pairs.length + node.params.length > 1)
        fail(node, 'A role is {{role "system"}}, {{role "user"}} or {{role "model"}}, in quotes and lower case.');
    } else if (name === "media") {
      const url = pairs.find(({ key }) => key === "url")?.value;
      if (
        url?.type !== "PathExpression" ||
        !/^(image|images\.\w+)$/.test(getNodeName(url)) ||
        pairs.length + node.params.length > 1
      )
        fail(
          node,
          "A prompt can attach only the case's own pictures: write {{media url=image}} or {{media url=images.NAME}}.",
        );
      else {
        usage.media.push({ url: getNodeName(url), line: getLine(node) });
        if (getNodeName(url) !== "image") use(url);
      }
    } else if (name === "image") {
      fail(
        node,
        "{{image}} attaches nothing. Write {{media url=image}} for the picture, or {{imageType}} for its kind.",
      );
    } else if (node.params.length + pairs.length > 0 || RESERVED_VARIABLES.includes(name)) {
      fail(node, `"${name}" is not available in a prompt. ${suggestName(name, ["role", "media"])}`);
    } else use(node.path);
  }

  function walk(program: hbs.AST.Program | undefined, depth: number): void {
    for (const node of program?.body ?? []) {
      if (node.type === "MustacheStatement") visitMustache(node as hbs.AST.MustacheStatement);
      else if (node.type === "BlockStatement") {
        const block = node as hbs.AST.BlockStatement;
        const name = getNodeName(block.path);
        if (depth === MAX_DEPTH) fail(node, `Blocks nest deeper than the limit of ${MAX_DEPTH}.`);
        else if (BLOCKS[name] !== block.params.length || callsHelper(block))
          fail(node, `This block is not available. Use {{#if x}}, {{#unless x}} or {{#ifEquals x "text"}}.`);
        else {
          for (const param of block.params) if (!param.type.endsWith("Literal")) use(param);
          walk(block.program, depth + 1);
          walk(block.inverse, depth + 1);
        }
      } else if (node.type !== "ContentStatement" && node.type !== "CommentStatement")
        fail(node, "A prompt cannot include other files. Paste the text in.");
    }
  }

  try {
    walk(parse(body), 0);
  } catch (error) {
    const message = getErrorMessage(error);
    const reportedLine =
      (error as { lineNumber?: number }).lineNumber ?? Number(/on line (\d+)/.exec(message)?.[1] ?? 1);
    const line = /got 'EOF'/.test(message) ? (findUnclosedBlock(body) ?? reportedLine) : reportedLine;
    const detail = message.includes("\n") ? "Check that each {{ has its }} and each block its end" : message;
    usage.problems.push(createProblem(linesBefore + line, `The template cannot be read. ${detail}.`));
  }
  return usage;
}
