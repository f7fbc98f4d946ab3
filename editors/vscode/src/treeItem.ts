import * as vscode from "vscode";
import type { Row } from "./outline";
import type { Finding, Job, State } from "./protocol";
import { firstLine } from "./same";
import { describeTarget, looks, plural } from "./wording";

type Look = Partial<Omit<vscode.TreeItem, "id" | "collapsibleState">>;

/** How a row looks. The words of its `contextValue` pick its actions in package.json. */
export function treeItem(row: Row): vscode.TreeItem {
  const { None, Collapsed, Expanded } = vscode.TreeItemCollapsibleState;
  const collapsibleState = row.children.length === 0 ? None : row.expanded ? Expanded : Collapsed;
  return Object.assign(new vscode.TreeItem("", collapsibleState), { id: row.id }, content(row));
}

function content(row: Row): Look {
  switch (row.kind) {
    case "checkout": {
      const { target, state } = row.status;
      return { label: target?.repo ?? "", description: describeTarget(target), iconPath: stateIcon(state) };
    }
    case "workflow": {
      const alike = row.jobs.filter(({ state }) => state === row.state).length;
      return {
        label: row.name,
        description: `${alike} of ${plural(row.jobs.length, "job")} ${row.state}`,
        iconPath: stateIcon(row.state),
        contextValue: row.state === "failed" ? "rerun" : "",
      };
    }
    case "fold":
      return { label: row.name, iconPath: stateIcon(row.state) };
    case "job":
      return jobContent(row.job, row.children.length);
    case "finding":
      return { ...findingContent(row.finding, row.job), command: onClick("ciLsp.reveal", row) };
    case "problem":
      return {
        label: row.text,
        tooltip: row.text,
        iconPath: icon("warning", "problemsWarningIcon.foreground"),
        command: onClick("ciLsp.reveal", row),
      };
    case "signIn":
      return {
        label: "Sign in to GitHub…",
        iconPath: icon("sign-in"),
        command: onClick("ciLsp.signIn", row),
      };
    case "leftOut":
      return {
        label: "Fetch what was left out",
        iconPath: icon("cloud-download"),
        command: onClick("ciLsp.fetchLeftOut", row),
      };
  }
}

function jobContent(job: Job, findings: number): Look {
  const canRerun = job.state === "failed" || job.state === "cancelled";
  const hasLog = canRerun || job.state === "passed";
  return {
    label: job.name,
    description: words(" · ", job.required && "required", findings > 0 && plural(findings, "finding")),
    tooltip: `${job.name}: ${looks[job.state].word}`,
    iconPath: stateIcon(job.state),
    contextValue: words(
      " ",
      job.url && "page",
      hasLog && "log",
      canRerun && "rerun",
      findings > 0 && "dismiss",
    ),
  };
}

const severityIcons = {
  error: icon("error", "problemsErrorIcon.foreground"),
  warning: icon("warning", "problemsWarningIcon.foreground"),
  notice: icon("info", "problemsInfoIcon.foreground"),
};

function findingContent(finding: Finding, job: Job | undefined): Look {
  const { path, line, history, placement } = finding;
  const place = words(":", path, line?.toString());
  const remarks = words(
    " · ",
    finding.rule,
    history !== "unknown" && history,
    placement === "edited" && "edited since CI",
    placement === "unplaced" && "no file here",
  );
  return {
    label: firstLine(finding.message),
    description: words(" · ", place.split("/").at(-1), remarks),
    tooltip: words("\n", finding.message, place, words(" · ", finding.tool, remarks)),
    iconPath: severityIcons[placement === "edited" ? "notice" : finding.severity],
    contextValue: words(" ", "finding page dismiss", job && "log"),
  };
}

function words(separator: string, ...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(separator);
}

function onClick(command: string, row: Row): vscode.Command {
  return { command, title: "Open", arguments: [row] };
}

function stateIcon(state: State): vscode.ThemeIcon {
  return icon(looks[state].icon, looks[state].color);
}

function icon(name: string, color?: string): vscode.ThemeIcon {
  return new vscode.ThemeIcon(name, color === undefined ? undefined : new vscode.ThemeColor(color));
}
