// @i-know-the-amp-plugin-api-is-wip-and-very-experimental-right-now
import { events, send } from "./handoff.js";

/** @param {{ on(name: string, handler: (event: { messages?: object[] }) => void): void }} amp */
export default function (amp) {
  for (const name of events) {
    amp.on(name, (event) => send(name, { ...event, messages: event.messages?.slice(-1) }));
  }
}
