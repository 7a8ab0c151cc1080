import { events, send } from "./handoff.js";

/**
 * @typedef {{ messages?: { role: string }[] }} PiEvent
 * @typedef {{ getSessionId(): string, getSessionName?(): string | undefined }} Sessions
 * @typedef {{ cwd: string, sessionManager: Sessions }} Context
 */

/** @param {{ on(name: string, handler: (event: PiEvent, context: Context) => void): void }} pi */
export default function (pi) {
  for (const name of events) {
    pi.on(name, (event, { cwd, sessionManager }) => {
      send(name, {
        ...event,
        messages: event.messages?.filter(({ role }) => role === "assistant").slice(-1),
        cwd,
        session_id: sessionManager.getSessionId(),
        session_title: sessionManager.getSessionName?.(),
      });
    });
  }
}
