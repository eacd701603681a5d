import * as vscode from "vscode";
import { isMap, isNode, isScalar, isSeq, parseDocument } from "yaml";
import * as z from "zod";

type Schema = z.core.JSONSchema.JSONSchema;

/** Stands at the cursor while the text is parsed, so that the parser says which key or value is being typed. */
const CURSOR = "\uFDD0";

interface CursorLocation {
  path: string[];
  /** The mapping's other keys, if it is a key that is being typed. */
  siblings?: string[];
}

/** Where the user is typing, for completion that only the workspace knows. */
export interface Cursor {
  keys: string[];
  isKey: boolean;
  /** The document so far. */
  data: unknown;
}

function findCursor(node: unknown, path: string[]): CursorLocation | undefined {
  if (isScalar(node)) return String(node.value).includes(CURSOR) ? { path } : undefined;
  if (isSeq(node)) return node.items.map((item) => findCursor(item, [...path, "-"])).find(Boolean);
  if (!isMap(node)) return undefined;
  const keys = node.items.map(({ key }) => (isScalar(key) ? String(key.value) : ""));
  if (keys.some((key) => key.includes(CURSOR))) return { path, siblings: keys };
  return node.items
    .map(({ value }, index) => (isNode(value) ? findCursor(value, [...path, keys[index]!]) : undefined))
    .find(Boolean);
}

const listVariants = (schema: Schema): Schema[] => schema.anyOf?.flatMap(listVariants) ?? [schema];

function descend(schemas: Schema[], step: string): Schema[] {
  return schemas
    .map((schema) => (step === "-" ? schema.items : (schema.properties?.[step] ?? schema.additionalProperties)))
    .flatMap((child) => (typeof child === "object" && !Array.isArray(child) ? listVariants(child) : []));
}

/** Offers the keys and values that a schema allows at the cursor. `listNames` adds those that only the workspace knows. */
export function completeYaml(
  schema: z.ZodType,
  before: string,
  after: string,
  listNames: (cursor: Cursor) => string[] = () => [],
) {
  const isValue = /:\s+[^\s,{]*$/.test(before.slice(before.lastIndexOf("\n") + 1));
  const rest = after.replace(/^[\w.-]*/, "");
  const text = `${before}${CURSOR}${isValue || rest.startsWith(":") ? "" : ": "}${rest}`;
  const document = parseDocument(text, { logLevel: "silent" });
  const location = findCursor(document.contents, []);
  if (!location) return [];
  const names = listNames({ keys: location.path, isKey: location.siblings !== undefined, data: document.toJS() });
  const schemas = location.path.reduce(descend, [z.toJSONSchema(schema, { io: "input" }) as Schema]);
  if (!location.siblings) {
    const values = schemas.flatMap((each) => each.enum ?? (each.type === "boolean" ? [true, false] : []));
    return [...values.map(String), ...names].map(
      (value) => new vscode.CompletionItem(value, vscode.CompletionItemKind.Value),
    );
  }
  const stageKeys = names.map((name): [string, Schema] => [name, { description: "This stage's prompt, by name." }]);
  return [...stageKeys, ...schemas.flatMap(({ properties = {} }) => Object.entries(properties))]
    .filter(([key]) => !location.siblings?.includes(key))
    .map(([key, property]) => {
      const item = new vscode.CompletionItem(key, vscode.CompletionItemKind.Property);
      item.insertText = rest.startsWith(":") ? key : `${key}: `;
      item.detail = typeof property === "object" ? property.description : undefined;
      return item;
    });
}
