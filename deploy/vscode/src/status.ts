// The status-bar item and its hover.
import * as vscode from "vscode";
import type { Client } from "./client";
import type { Picture } from "./protocol";
import { unpaired } from "./setup";
import { inMarkdown } from "./text";
import { doubts, nameOf, tally, wants } from "./words";

const maxListed = 5;

class Hover {
  private readonly paragraphs: string[] = [];
  private readonly commands = new Set<string>();

  link(title: string, command: string, ...args: string[]): string {
    this.commands.add(command);
    return `[${title}](command:${command}?${encodeURIComponent(JSON.stringify(args))})`;
  }

  add(...lines: string[]): void {
    this.paragraphs.push(lines.join("\n"));
  }

  markdown(): vscode.MarkdownString {
    const text = new vscode.MarkdownString(this.paragraphs.join("\n\n"));
    text.isTrusted = { enabledCommands: [...this.commands] };
    return text;
  }
}

function addWaits(hover: Hover, { sessions }: Picture): void {
  const lines = sessions.flatMap((session) => session.waits.map((wait) => [nameOf(session), wants(wait).slice(0, 80), ...doubts(wait)].join(" · ")));
  hover.add(...lines.slice(0, maxListed).map((line) => `- ${inMarkdown(line)}`));
  if (lines.length > maxListed) hover.add(`and ${lines.length - maxListed} more`);
}

function addSettings(hover: Hover, picture: Picture): void {
  const threshold = picture.silent_window_seconds;
  hover.add(
    "| Setting | Now | |",
    "|:--|:--|:--|",
    `| Volume | ${Math.round(picture.volume * 100)}% | ${hover.link("Change", "peon.setVolume")} |`,
    `| Short-task threshold | ${threshold > 0 ? `${threshold} s` : "off"} | ${hover.link("Change", "peon.setThreshold")} |`,
    `| Quiet when focused | ${picture.quiet_when_focused ? "on" : "off"} | ${hover.link("Toggle", "peon.toggleQuiet")} |`,
    ...picture.events.map(({ name, level, sound }) => {
      const now = (sound || "the pack's choice") + (level.includes("sound") ? "" : " (off)");
      return `| Sound: ${name} | ${inMarkdown(now)} | ${hover.link("Preview", "peon.previewSound", name)} · ${hover.link("Change", "peon.chooseSound", name)} |`;
    }),
  );
}

function hoverOf(client: Client): vscode.MarkdownString {
  const hover = new Hover();
  const { picture, trouble } = client;
  const machine = unpaired(client);
  if (trouble) hover.add(`${inMarkdown(trouble.detail)}. ${hover.link(trouble.cure.title, trouble.cure.command)}`);
  if (machine) hover.add(`${inMarkdown(machine.name)} is not connected. ${hover.link("Connect it", "peon.connectHost")}`);
  if (!picture) return hover.markdown();
  const until = picture.until ? ` until ${new Date(picture.until).toLocaleString()}` : "";
  const links = [
    hover.link(picture.paused ? "Resume" : "Pause", "peon.togglePause"),
    hover.link("Sessions", "peon.sessions.focus"),
    hover.link("Why was it silent?", "peon.showOutput"),
  ];
  hover.add(`**peon is ${picture.paused ? "paused" + until : "not paused"}** · ${links.join(" · ")}`);
  addWaits(hover, picture);
  for (const problem of picture.problems) hover.add(`Problem with ${inMarkdown(problem)}`);
  addSettings(hover, picture);
  return hover.markdown();
}

export function showStatus(client: Client): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Right);
  item.name = "peon";
  function draw(): void {
    const { picture, trouble } = client;
    const { text, urgent } = tally(picture?.sessions ?? []);
    const state = trouble?.headline ?? [picture?.paused ? "paused" : "", text].filter(Boolean).join(", ");
    const icon = trouble ? "warning" : picture?.paused ? "mute" : urgent ? "bell-dot" : "unmute";
    const colour = trouble ? "errorBackground" : urgent ? "warningBackground" : "";
    item.text = `$(${icon}) peon${state && ": " + state}`;
    item.accessibilityInformation = { label: `peon ${state}`, role: "button" }; // or the hover's Markdown is read out
    item.command = trouble?.cure.command ?? "peon.togglePause";
    item.backgroundColor = colour ? new vscode.ThemeColor(`statusBarItem.${colour}`) : undefined;
    item.tooltip = hoverOf(client);
    item.show();
  }
  return vscode.Disposable.from(item, client.onChange(draw));
}
