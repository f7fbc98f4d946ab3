// Puts a checkout's status into words.
import type { State, Status, Target } from "./protocol";

/** The states, in the order that they matter to the user, with their codicons and theme colours. */
export const looks: Record<State, { word: string; icon: string; color?: string }> = {
  failed: { word: "failed", icon: "error", color: "testing.iconFailed" },
  waiting: { word: "awaits approval", icon: "clock", color: "testing.iconQueued" },
  running: { word: "running", icon: "sync~spin", color: "testing.iconQueued" },
  unknown: { word: "unknown", icon: "question" },
  cancelled: { word: "cancelled", icon: "circle-slash", color: "testing.iconSkipped" },
  none: { word: "has no run", icon: "circle-large-outline" },
  passed: { word: "passed", icon: "pass", color: "testing.iconPassed" },
  skipped: { word: "skipped", icon: "debug-step-over", color: "testing.iconSkipped" },
};

const states = Object.keys(looks);

export function byState(a: { state: State }, b: { state: State }): number {
  return states.indexOf(a.state) - states.indexOf(b.state);
}

export function plural(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

function nonzero(...parts: [count: number, text: string][]): string[] {
  return parts.filter(([count]) => count > 0).map(([, text]) => text);
}

function severities({ counts }: Status): string[] {
  return nonzero(
    [counts.errors, plural(counts.errors, "error")],
    [counts.warnings, plural(counts.warnings, "warning")],
    [counts.notices, plural(counts.notices, "notice")],
  );
}

/** VS Code's sign-in is for github.com alone. */
export function offersSignIn(status: Status): boolean {
  return status.needs_token === true && status.target?.host === "github.com";
}

/** The status bar's text. It holds nothing that CI wrote. */
export function brief(status: Status, doubles: number): string {
  if (status.loading) {
    return "$(loading~spin) CI";
  }
  const { word, icon } = looks[status.state];
  const remarks = nonzero(
    [status.counts.unplaced, `${status.counts.unplaced.toLocaleString("en")} unplaced`],
    [status.counts.hidden, `${status.counts.hidden.toLocaleString("en")} hidden`],
    [doubles, plural(doubles, "double")],
  );
  if (status.stale) {
    remarks.unshift("stale");
  } else if (status.problems.length > 0 && status.jobs.length > 0) {
    remarks.unshift("incomplete");
  }
  const counts = severities(status).join(", ");
  return `$(${icon}) CI ${word}${counts && `: ${counts}`}${remarks.length > 0 ? ` (${remarks.join(", ")})` : ""}`;
}

export function describeTarget({ branch, pull_request, commit }: Target = {}): string {
  return [branch, pull_request && `#${pull_request}`, commit?.slice(0, 7)].filter(Boolean).join(" · ");
}

/** The whole status, one paragraph for each thing to say. */
export function describe(status: Status, doubles: number): string[] {
  const { unplaced, gone, hidden } = status.counts;
  const counts = nonzero(
    [unplaced, `${unplaced} with no file here`],
    [gone, `${gone} on code that is gone`],
    [hidden, `${hidden} hidden by filters or dismissals`],
    [doubles, `${doubles} shown by a local tool instead`],
  );
  return [
    `${status.target?.repo ?? ""}: CI ${looks[status.state].word}${status.stale ? " (stale)" : ""}`,
    describeTarget(status.target),
    status.target?.note ?? "",
    [...severities(status), ...counts].join(", "),
    ...status.problems,
  ].filter(Boolean);
}

/** VS Code turns `[text](command:...)` in a notification or a tree's message into a live link. */
export function withoutLinks(text: string): string {
  return text.replaceAll("](", "] (");
}
