import { createElement } from "./elements.js";

const TOKEN = new RegExp(
  [
    String.raw`(?<comment>//.*|/\*[^]*?(?:\*/|$))`,
    String.raw`(?<operator><?=>|[\^!]|\b(?:v|EXISTS?|FORALL|ATMOST|ATLEAST|EXACTLY)\b)`,
    String.raw`(?<constant>"(?:[^"\\\n]|\\.)*"|\p{Lu}[\p{L}\d_]*)`,
    String.raw`(?<predicate>[\p{L}_][\p{L}\d_]*(?=\()|@\w+)`,
    String.raw`(?<number>-?\d+(?:\.\d+)?)`,
    String.raw`(?<plain>[\p{L}_][\p{L}\d_]*|[^])`,
  ].join("|"),
  "gu",
);

/** Returns an element for each line of the rules `source`, with each of `problems` marked at its line and column. */
export function highlightRules(source, problems = []) {
  const lines = [createElement("span", { className: "line" })];
  let column = 1;
  for (const token of source.matchAll(TOKEN)) {
    const kind = Object.keys(token.groups).find((name) => token.groups[name] !== undefined);
    token[0].split("\n").forEach((text, index) => {
      if (index) {
        lines.push(createElement("span", { className: "line" }));
        column = 1;
      }
      const end = column + [...text].length;
      const isInvalid = problems.some((item) => item.line === lines.length && column <= item.column && item.column < end);
      const className = `token-${kind}${isInvalid ? " invalid" : ""}`;
      lines.at(-1).append(kind === "plain" && !isInvalid ? text : createElement("span", { className }, text));
      column = end;
    });
  }
  for (const problem of problems) lines[problem.line - 1]?.classList.add("has-error");
  return lines;
}
