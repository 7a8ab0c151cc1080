// The Sessions view.
import * as vscode from "vscode";
import type { Client } from "./client";
import type { Session, Wait } from "./protocol";
import { plain } from "./text";
import { doubts, nameOf, tally, wants } from "./words";

/** What a row or a toast stands for: a session's id, and one of its waits' or none. */
export interface Target {
  session: string;
  wait: string;
}

interface Row extends Target {
  item: vscode.TreeItem;
  children: Row[];
}

function waitRow(session: Session, wait: Wait): Row {
  const item = new vscode.TreeItem(plain(wants(wait)));
  const answers = wait.answerable ? [wait.kind === "question" ? "options" : "review", "deny"] : [];
  const target = { session: session.id, wait: wait.id };
  item.id = `${session.id} ${wait.id}`;
  item.description = plain([...doubts(wait), wait.options.join(" / ")].filter(Boolean).join(" · "));
  item.tooltip = plain(wants(wait) + (wait.answerable ? "" : `\nIt cannot be answered from here: ${wait.why_not}`));
  item.iconPath = new vscode.ThemeIcon({ permission: "shield", question: "question", plan: "checklist" }[wait.kind]);
  item.contextValue = [...answers, wait.seen ? "" : "dismiss"].join(" ");
  item.command = { title: "Review", command: "peon.review", arguments: [target] };
  return { ...target, item, children: [] };
}

function sessionRow(session: Session): Row {
  const { Expanded, None } = vscode.TreeItemCollapsibleState;
  const item = new vscode.TreeItem(plain(nameOf(session)), session.waits.length > 0 ? Expanded : None);
  const finished = session.state === "done" || session.state === "error";
  const icon = session.waiting ? "bell-dot" : session.state === "error" ? "error" : finished ? "pass" : "circle-outline";
  item.id = `${session.id} ${item.collapsibleState ?? None}`; // so that a new request opens its row
  item.description = plain([session.reachable ? session.state : "unreachable", session.agent, session.chat].filter(Boolean).join(" · "));
  item.tooltip = `${plain(nameOf(session))}\n${item.description}`;
  item.iconPath = new vscode.ThemeIcon(session.reachable ? icon : "debug-disconnect");
  item.contextValue = finished ? "reveal reply dismiss" : "reveal";
  return { session: session.id, wait: "", item, children: session.waits.map((wait) => waitRow(session, wait)) };
}

export function showSessions(client: Client): vscode.Disposable {
  const changed = new vscode.EventEmitter<void>();
  const view = vscode.window.createTreeView<Row>("peon.sessions", {
    treeDataProvider: {
      onDidChangeTreeData: changed.event,
      getTreeItem: (row) => row.item,
      getChildren: (row) => row?.children ?? client.picture?.sessions.map(sessionRow),
    },
  });
  let drawn = "";
  const following = client.onChange(() => {
    const sessions = client.picture?.sessions ?? [];
    const { count, text } = tally(sessions);
    view.badge = { value: count, tooltip: text };
    view.message = client.trouble ? plain(client.trouble.detail) : sessions.length === 0 ? "No agent is running." : "";
    // While the editor takes in new rows, a press on an old one reaches its command with no row.
    const rows = JSON.stringify(sessions.map(sessionRow));
    if (rows !== drawn) changed.fire();
    drawn = rows;
  });
  return vscode.Disposable.from(following, view, changed);
}
