// Decides whether a local tool's diagnostic says what CI's says.
// The Neovim plugin decides alike: both are tested on editors/testdata/doubles.json.

export interface CiDiagnostic {
  rule?: string | undefined;
  message: string;
}

export interface LocalDiagnostic {
  source?: string | undefined;
  code?: string | number | undefined;
  message: string;
}

export function isSame(ci: CiDiagnostic, local: LocalDiagnostic): boolean {
  if (ci.rule && namesRule(local, ci.rule)) {
    return true;
  }
  // The server may add remarks in brackets to the tool's own words.
  const ours = firstLine(ci.message);
  const theirs = firstLine(local.message);
  return theirs !== "" && (ours === theirs || ours.startsWith(`${theirs} (`));
}

function namesRule(local: LocalDiagnostic, rule: string): boolean {
  // Pylint's code is "C0114:missing-module-docstring", and gopls has the rule as its source.
  const code = plain(local.code ?? "");
  return [code, plain(local.source ?? ""), ...code.split(":")].includes(plain(rule));
}

/** Tools spell a rule one way in a terminal and another in an editor: TS2322 is 2322, clippy::x is x. */
function plain(rule: string | number): string {
  return String(rule)
    .toLowerCase()
    .replace(/^clippy::|^(ts|sc)(?=\d+$)/, "");
}

export function firstLine(text: string): string {
  return (text.split("\n", 1)[0] ?? "").trim();
}
