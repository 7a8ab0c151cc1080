// Writes what became of each alert, and so why one was silent, to the output channel.
import type * as vscode from "vscode";
import type { Client } from "./client";

export function logAlerts(client: Client, output: vscode.OutputChannel): vscode.Disposable {
  let written = new Set<string>();
  return client.onChange(() => {
    const { picture, trouble } = client;
    const alerts = (picture?.alerts ?? []).map(
      ({ time, project, host, event, outcome }) => `${new Date(time).toLocaleString()}  ${project} @ ${host}  ${event}: ${outcome}`,
    );
    const lines = [...alerts, ...(picture?.problems ?? []), ...(trouble ? [trouble.detail] : [])];
    for (const line of lines.filter((text) => !written.has(text))) output.appendLine(line);
    // A relay that is down lists no alerts, and its successor lists the same ones again.
    written = new Set(trouble || !picture ? [...written, ...lines] : lines);
  });
}
