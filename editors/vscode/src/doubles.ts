import * as vscode from "vscode";
import type { DiagnosticData } from "./protocol";
import { isSame } from "./same";
import { hidesDoubles } from "./settings";

/** The language client keeps a diagnostic's `data` on the object that it makes. */
type Diagnostic = vscode.Diagnostic & { data?: DiagnosticData };

type Show = (uri: vscode.Uri, diagnostics: vscode.Diagnostic[]) => void;

/** What the server last published for a file. */
interface Publication {
  uri: vscode.Uri;
  diagnostics: Diagnostic[];
  show: Show;
  doubles: Set<Diagnostic>;
}

/**
 * Holds back CI's copy of a finding while another extension shows it on the same line.
 * The server cannot do this: it never sees other extensions' diagnostics.
 */
export class Doubles implements vscode.Disposable {
  private readonly published = new Map<string, Publication>();
  private readonly changed = new vscode.EventEmitter<void>();
  private readonly subscriptions = vscode.Disposable.from(
    this.changed,
    vscode.languages.onDidChangeDiagnostics(({ uris }) => {
      this.review(uris.map(String));
    }),
    vscode.workspace.onDidChangeConfiguration((event) => {
      if (event.affectsConfiguration("ci-lsp")) {
        this.review([...this.published.keys()]);
      }
    }),
  );

  /** Fires when the findings of a file, or the doubles among them, change. */
  readonly onDidChange = this.changed.event;

  publish(uri: vscode.Uri, diagnostics: Diagnostic[], show: Show): void {
    const publication = { uri, diagnostics, show, doubles: findDoubles(uri, diagnostics) };
    if (diagnostics.length > 0) {
      this.published.set(uri.toString(), publication);
    } else {
      this.published.delete(uri.toString());
    }
    this.show(publication);
  }

  clear(): void {
    for (const { uri, show } of this.published.values()) {
      this.publish(uri, [], show);
    }
  }

  countUnder(root: string): number {
    const prefix = vscode.Uri.parse(root).toString().replace(/\/?$/, "/");
    let count = 0;
    for (const [uri, { doubles }] of this.published) {
      count += uri.startsWith(prefix) ? doubles.size : 0;
    }
    return count;
  }

  /** The id of the gravest finding on a line, be it a double or not. */
  findingAt(uri: vscode.Uri, line: number): string | undefined {
    return this.published
      .get(uri.toString())
      ?.diagnostics.filter(({ range }) => range.start.line <= line && line <= range.end.line)
      .sort((a, b) => a.severity - b.severity)[0]?.data?.id;
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private review(uris: string[]): void {
    for (const publication of uris.flatMap((uri) => this.published.get(uri) ?? [])) {
      const before = publication.doubles;
      const now = findDoubles(publication.uri, publication.diagnostics);
      // Showing fires the event that led here, so an unchanged set must end the round.
      if (now.size !== before.size || [...now].some((diagnostic) => !before.has(diagnostic))) {
        publication.doubles = now;
        this.show(publication);
      }
    }
  }

  private show({ uri, diagnostics, doubles, show }: Publication): void {
    show(
      uri,
      diagnostics.filter((diagnostic) => !doubles.has(diagnostic)),
    );
    this.changed.fire();
  }
}

function findDoubles(uri: vscode.Uri, diagnostics: Diagnostic[]): Set<Diagnostic> {
  const locals = hidesDoubles() ? vscode.languages.getDiagnostics(uri).filter(canStandIn) : [];
  return new Set(
    diagnostics.filter(({ range, data, message }) =>
      locals.some(
        (local) =>
          local.range.start.line === range.start.line &&
          isSame(
            { rule: data?.rule, message },
            { source: local.source, code: codeOf(local), message: local.message },
          ),
      ),
    ),
  );
}

/** A hint cannot: the Problems panel does not list it. */
function canStandIn({ source, severity }: vscode.Diagnostic): boolean {
  return severity !== vscode.DiagnosticSeverity.Hint && !/^CI(:|$)/.test(source ?? "");
}

function codeOf({ code }: vscode.Diagnostic): string | number | undefined {
  return (code as { value?: string | number } | undefined)?.value ?? (code as string | number | undefined);
}
