import { spawnSync } from "node:child_process";

/** The events that peon wants to hear of. */
export const events = ["EVENTS"];

/**
 * Hands one event to peon. The hook takes a few milliseconds, and waiting for it keeps events in order and the last
 * one from being lost when the agent exits.
 * @param {string} name
 * @param {object} event
 */
export function send(name, event) {
  try {
    spawnSync("BINARY", ["hook", "AGENT", name], {
      input: JSON.stringify(event),
      stdio: ["pipe", "ignore", "ignore"],
      timeout: 3000,
      windowsHide: true,
    });
  } catch {
    // An alert is never worth failing the agent for.
  }
}
