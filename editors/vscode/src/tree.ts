import * as vscode from "vscode";
import type { Doubles } from "./doubles";
import { outline, type Row } from "./outline";
import type { Report, Status } from "./protocol";
import type { Server } from "./server";
import { treeItem } from "./treeItem";
import { byState, describeTarget, plural, withoutLinks } from "./wording";

/** Typing moves findings on every key, and the tree need not follow that closely. */
const redrawDelayMs = 250;

/** The CI view. VS Code asks for its rows only while it is in sight. */
export class Tree implements vscode.TreeDataProvider<Row>, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<undefined>();
  readonly onDidChangeTreeData = this.changed.event;
  readonly getTreeItem = treeItem;

  private readonly view = vscode.window.createTreeView("ciLsp.results", { treeDataProvider: this });
  private readonly subscriptions: vscode.Disposable;
  private redraw: NodeJS.Timeout | undefined;

  constructor(
    private readonly server: Server,
    doubles: Doubles,
  ) {
    const redrawSoon = () => {
      this.redraw ??= setTimeout(() => {
        this.redraw = undefined;
        this.updateFrame();
        this.changed.fire(undefined);
      }, redrawDelayMs);
    };
    this.subscriptions = vscode.Disposable.from(
      this.view,
      this.changed,
      server.onDidChange(redrawSoon),
      doubles.onDidChange(redrawSoon),
    );
  }

  async getChildren(parent?: Row): Promise<Row[]> {
    if (parent) {
      return parent.children;
    }
    const rows = await Promise.all(
      this.server.checkouts.sort(byState).map((status) => this.checkoutRow(status)),
    );
    const [only] = rows;
    if (!only || rows.length > 1) {
      return rows;
    }
    return only.children.filter(({ kind }) => kind !== "problem" || only.status.jobs.length > 0);
  }

  dispose(): void {
    clearTimeout(this.redraw);
    this.subscriptions.dispose();
  }

  private async checkoutRow(status: Status): Promise<Row & { status: Status }> {
    // A server that has just stopped cannot answer, and its stop redraws the tree anyway.
    const answer = await this.server.execute("ci-lsp.status", { uri: status.root }).catch(() => undefined);
    const children = outline(status, (answer as Report | undefined)?.findings ?? []);
    const { root } = status;
    return { kind: "checkout", id: root, root, status, children, expanded: status.state !== "passed" };
  }

  private updateFrame(): void {
    const { checkouts, otherProblems, isDown } = this.server;
    const only = checkouts.length === 1 ? checkouts[0] : undefined;
    const errors = checkouts.reduce((sum, { counts }) => sum + counts.errors, 0);
    this.view.title = (only && describeTarget(only.target)) ?? "Results";
    this.view.badge = { value: errors, tooltip: plural(errors, "error") };
    this.view.message = withoutLinks(checkouts.length === 0 ? otherProblems.join("\n") : caveat(only));
    void vscode.commands.executeCommand("setContext", "ciLsp.stopped", isDown);
  }
}

/** What to know before believing the rows. Problems that are the whole answer go here, where they wrap. */
function caveat(status: Status | undefined): string {
  if (status?.jobs.length === 0) {
    return status.loading ? "Asking GitHub…" : status.problems.join("\n");
  }
  if (status?.stale) {
    return "GitHub could not be asked. This is its last answer.";
  }
  return status?.target?.relation === "same" ? "" : (status?.target?.note ?? "");
}
