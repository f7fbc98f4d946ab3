import * as vscode from "vscode";
import type { Doubles } from "./doubles";
import type { Server } from "./server";
import { brief, byState, describe, offersSignIn } from "./wording";

/** One item for the state of the worst checkout, and one that offers the sign-in while it would help. */
export function showStatusBar(server: Server, doubles: Doubles): vscode.Disposable {
  const state = vscode.window.createStatusBarItem("state", vscode.StatusBarAlignment.Left, 1);
  state.name = "CI";

  const offer = vscode.window.createStatusBarItem("signIn", vscode.StatusBarAlignment.Left, 0);
  offer.name = "CI Sign-In";
  offer.text = "$(sign-in) Sign in for CI";
  offer.tooltip = "Let ci-lsp use VS Code's GitHub account";
  offer.command = "ciLsp.signIn";
  offer.backgroundColor = new vscode.ThemeColor("statusBarItem.warningBackground");

  const update = () => {
    const checkouts = server.checkouts.sort(byState);
    const worst = checkouts[0];
    if (server.isDown) {
      state.text = "$(debug-disconnect) CI server stopped";
      state.tooltip = "Show the server's output";
      state.command = "ciLsp.showOutput";
    } else if (worst) {
      state.text = brief(worst, doubles.countUnder(worst.root));
      state.tooltip = checkouts
        .map((status) => describe(status, doubles.countUnder(status.root)).join("\n"))
        .join("\n\n");
      state.command = "ciLsp.results.focus";
    }
    state[server.isDown || worst ? "show" : "hide"]();
    offer[checkouts.some(offersSignIn) ? "show" : "hide"]();
  };
  return vscode.Disposable.from(state, offer, server.onDidChange(update), doubles.onDidChange(update));
}
