/** @import {Host, Row, Session, State, Wait} from "./api.js" */
import { call } from "./api.js";
import { attempt, byId, element, setText, showList } from "./dom.js";
import { keepChoice } from "./choice.js";
import { followRequest, review } from "./request.js";

/** @param {number} seconds */
function span(seconds) {
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (hours >= 48) return `${Math.floor(hours / 24)} days`;
  if (hours) return `${hours} h ${minutes % 60} min`;
  return minutes ? `${minutes} min` : `${Math.max(0, Math.floor(seconds))} s`;
}

/** A length of time that tick keeps up to date. @param {string} time */
function since(time) {
  const node = element("time", "since");
  node.dateTime = time;
  return node;
}

export function tick() {
  for (const node of document.querySelectorAll("time.since")) {
    setText(node, span((Date.now() - Date.parse(node.getAttribute("datetime") ?? "")) / 1000));
  }
}

/** @param {string} time */
export function clock(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], { hour: "2-digit", minute: "2-digit", ...(today ? {} : { month: "short", day: "numeric" }) });
}

/** @param {{project: string, host: string}} at */
const place = (at) => element("span", "place", element("bdi", "project", at.project || "peon"), " ", element("bdi", "muted", `@ ${at.host}`));

/** @param {Session} session */
function toneOf(session) {
  if (session.waiting) return "waiting";
  if (session.state === "error") return "bad";
  return session.state === "done" ? "good" : "calm";
}

/** @param {string} label @param {string} about @param {() => Promise<unknown>} action */
function button(label, about, action) {
  const made = element("button", "", label);
  made.ariaLabel = `${label}: ${about}`;
  made.onclick = () => attempt(action);
  return made;
}

/** No answer is given from the list, which shows only a summary and can move. @param {Session} session @param {Wait} wait */
function drawWait(session, wait) {
  const wants = [wait.kind === "question" ? "" : wait.tool, wait.summary].filter(Boolean).join(": ");
  const notes = [wait.sure ? "" : "may be waiting", wait.seen ? "dismissed" : "", session.stale ? "" : wait.why_not].filter(Boolean).join(" · ");
  return element("div", "wait",
    element("div", "grow", element("div", "wants", wants), notes && element("div", "muted", notes)),
    wait.answerable ? button("Answer", wants, () => review(session, wait.id)) : "",
    wait.seen || session.stale ? "" : button("Dismiss", wants, () => call("dismiss", { session: session.id, id: wait.id })));
}

/** @param {Session} session */
function drawSession(session) {
  const name = `${session.project} on ${session.host}`;
  const go = button("Go there", name, () => call("focus", session.id));
  const finished = session.reachable && (session.state === "done" || session.state === "error");
  const row = element("li", `session ${toneOf(session)}`,
    element("div", "grow",
      element("div", "line", place(session), element("span", "muted", `#${session.number}`), element("span", "badge", session.state),
        session.reachable ? "" : element("span", "badge bad", session.stale ? "stale" : "host unreachable")),
      element("div", "muted", element("bdi", "", session.agent), session.chat && " · ", element("bdi", "", session.chat)),
      session.waits.length === 0 && session.wants ? element("div", "wants", session.wants) : ""),
    element("div", "aside", since(session.since), go, finished ? button("Reply", name, () => review(session, "")) : ""),
    ...session.waits.map((wait) => drawWait(session, wait)));
  row.dataset.id = session.id;
  return row;
}

/** @param {Host} host */
function drawHost(host) {
  const tone = host.connected ? "good" : host.state === "idle" ? "calm" : "bad";
  const trip = host.connected && host.round_trip_ms > 0 && `${Math.ceil(host.round_trip_ms)} ms`;
  const health = host.state === "idle" ? "idle; its next event connects" : host.state;
  return element("li", tone, element("span", "dot"),
    element("div", "grow", element("bdi", "project", host.name),
      element("div", "muted", [health, host.carrier, trip].filter(Boolean).join(" · ")),
      host.notes && element("div", "shortfall", host.notes)),
    element("span", "muted when", ...(host.last_event ? ["heard ", since(host.last_event), " ago"] : host.state === "no relay" ? [] : ["no event yet"])));
}

/** @param {Row} row */
function drawRow(row) {
  const { what, agent, chat, detail, waited, outcome, failed } = row.story;
  const tone = failed ? "bad" : row.sound || row.notified ? "good" : "calm";
  return element("li", tone, element("span", "dot"),
    element("div", "grow",
      element("div", "line", place(row), element("bdi", "", `${agent} ${what}`), chat && element("bdi", "muted", chat)),
      detail && element("div", "wants", detail),
      element("div", "muted outcome", [waited, outcome, failed].filter(Boolean).join(" · "))),
    element("span", "muted when", clock(row.time)));
}

/** @param {State} state */
export function showLists(state) {
  const pausedHosts = state.hosts.filter((host) => host.paused).map((host) => `Nothing from ${host.name} is announced: ${host.notes}.`);
  showList(byId("problems"), state.problems, (problem) => element("li", "notice bad", problem));
  showList(byId("silences"), [...state.silences, ...pausedHosts], (silence) => element("li", "notice", silence));
  showList(byId("sessions"), state.sessions.map((session) => ({ ...session, stale: Boolean(state.down) })), drawSession);
  showList(byId("hosts"), state.hosts, drawHost);
  showList(byId("history"), state.history, drawRow);
  followRequest(state.sessions);
  keepChoice();
  tick();
}
