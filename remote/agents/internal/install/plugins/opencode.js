import { events, send } from "./handoff.js";

/**
 * @typedef {{ status: string, time?: { compacted?: number } }} ToolState
 * @typedef {{ type: string, sessionID: string, text?: string, time?: { end?: number }, state?: ToolState }} Part
 * @typedef {{ id: string, title?: string, parentID?: string }} Info
 * @typedef {{ sessionID?: string, info?: Info, part?: Part }} Properties
 * @typedef {{ type: string, properties?: Properties }} BusEvent
 * @typedef {{ session_title?: string, parent_id?: string, last_assistant_message?: string }} Session
 */

/**
 * A tool's part is updated while it runs, and again when old output is pruned. Only its result is news.
 * @param {Part} part
 */
const isResult = ({ state }) => (state?.status === "completed" || state?.status === "error") && !state.time?.compacted;

/** @param {{ directory: string }} project */
export const Peon = async ({ directory }) => {
  /** @type {Map<string, Session>} What earlier events said, since an idle event holds only an id. */
  const sessions = new Map();

  /** @param {BusEvent} event */
  const forward = ({ type, properties = {} }) => {
    const { info, part } = properties;
    const id = properties.sessionID ?? part?.sessionID ?? info?.id ?? "";
    const session = sessions.get(id) ?? {};
    sessions.set(id, session);
    if (info && type.startsWith("session.")) Object.assign(session, { session_title: info.title, parent_id: info.parentID });
    if (part?.type === "text" && part.time?.end) session.last_assistant_message = part.text;
    if (events.includes(type) && (!part || isResult(part))) send(type, { type, properties, cwd: directory, ...session });
    if (type === "session.idle") delete session.last_assistant_message;
    if (type === "session.deleted") sessions.delete(id);
  };

  return {
    /** @param {{ event: BusEvent }} input */
    event: async ({ event }) => forward(event),
    /** @param {Properties} properties */
    "tool.execute.before": async (properties) => forward({ type: "tool.execute.before", properties }),
    /** @param {Properties} properties */
    "tool.execute.after": async (properties) => forward({ type: "tool.execute.after", properties }),
  };
};
