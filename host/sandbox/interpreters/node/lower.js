// Rewrites async functions as generators, since the engine runs no promise jobs during a call.
// Comments go too, so that the result is quicker to compile.

import { parse } from "acorn";

const ASYNC = "async".length;
const AWAIT = "await".length;

/** The same program, in terms of `__async`, `__chunks` and `__same`. It throws if there is none. */
export function lower(source) {
  const [edits, comments] = [[], []];
  const edit = (at, removed, text = "") => edits.push({ at, end: at + removed, text });
  let asyncArrows = 0;

  /** Makes the edits that come before a node's children, and gives the text that follows them. */
  function open(node) {
    switch (node.type) {
      case "AwaitExpression":
        // A line that started with a bracket would continue the one before it.
        edit(node.start, AWAIT, "__same(yield(");
        return "))";
      case "ForOfStatement":
        if (node.await) {
          edit(source.indexOf("await", node.start), AWAIT);
          node.right = { type: "Chunks", start: node.right.start, end: node.right.end, of: node.right };
        }
        return "";
      case "Chunks":
        edit(node.start, 0, "(yield __chunks(");
        return "))";
      case "MethodDefinition":
      case "Property":
        if (node.value.async && source[node.value.start] === "(") edit(source.indexOf("async", node.start), ASYNC);
        return "";
      case "FunctionDeclaration":
      case "FunctionExpression":
        return node.async ? openFunction(node) : "";
      case "ArrowFunctionExpression":
        return node.async ? openArrow(node) : "";
      case "ImportExpression":
        throw new Error("import()");
      default:
        if (node.name === "arguments" && asyncArrows > 0) throw new Error("arguments in an async arrow function");
        return "";
    }
  }

  function openFunction(node) {
    if (node.generator) throw new Error("an async generator");
    if (source[node.start] !== "(") edit(node.start, ASYNC);
    edit(source.indexOf("(", node.id?.end ?? node.start), 0, "(){return __async(this,arguments,function*");
    return ")}";
  }

  function openArrow(node) {
    const arrow = source.lastIndexOf("=>", node.body.start);
    const isBare = node.params.length === 1 && !source.slice(node.start, node.params[0].start).includes("(");
    edit(node.start, ASYNC, `(...__given)=>{return __async(this,__given,function*${isBare ? "(" : ""}`);
    edit(arrow, "=>".length, `${isBare ? ")" : ""}${node.expression ? "{return(" : ""}`);
    return node.expression ? ")})}" : ")}";
  }

  function visit(node) {
    const isAsyncArrow = Number(node.type === "ArrowFunctionExpression" && node.async);
    const closing = open(node);
    asyncArrows += isAsyncArrow;
    for (const child of Object.values(node).flat()) if (typeof child?.type === "string") visit(child);
    asyncArrows -= isAsyncArrow;
    if (closing) edit(node.end, 0, closing);
  }

  // A comment with a line break in it can end a statement.
  const onComment = (_, text, at, end) =>
    comments.push({ at, end, text: /[\n\r\u2028\u2029]/.test(text) ? "\n" : " " });
  visit(parse(source, { ecmaVersion: 2023, allowReturnOutsideFunction: true, onComment }));

  let [lowered, copied] = ["", 0];
  for (const { at, end, text } of [...edits, ...comments].sort((a, b) => a.at - b.at)) {
    if (at < copied) throw new Error("a comment in the head of an async function");
    lowered += source.slice(copied, at) + text;
    copied = end;
  }
  return lowered + source.slice(copied);
}
