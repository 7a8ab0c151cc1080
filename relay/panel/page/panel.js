/** @import {State} from "./api.js" */
import { call, Locked, takeKey } from "./api.js";
import { attempt, byId, notice, setText } from "./dom.js";
import { chooseSession, reviewChosen } from "./choice.js";
import { clock, showLists, tick } from "./lists.js";
import { reviewing } from "./request.js";
import { buildSettings, showSettings } from "./settings.js";

/** @type {State | undefined} */
let latest;

/** A snooze ends by the clock, with no word from the relay. */
const paused = () => Boolean(latest?.pause.on && (!latest.pause.until || Date.parse(latest.pause.until) > Date.now()));

/** @param {number} milliseconds */
const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

/** @param {boolean} on @param {number} minutes */
const pause = (on, minutes = 0) => attempt(() => call("pause", { on, minutes }));

/** @param {boolean} live */
function reveal(live) {
  for (const part of document.querySelectorAll("main, footer, #quiet")) part.toggleAttribute("hidden", !live);
  if (live) return;
  latest = undefined;
  byId("down").hidden = byId("paused").hidden = true;
  for (const id of ["problems", "silences"]) byId(id).replaceChildren();
  setText(byId("summary"), "Not connected");
  document.title = "peon";
}

/** @param {State} state */
function summary({ sessions, down }) {
  const waiting = sessions.filter((session) => session.waiting).length;
  document.title = [waiting && `(${waiting})`, "peon", paused() && "· paused", down && "· relay down"].filter(Boolean).join(" ");
  if (down) return `The relay is down${waiting ? `; ${waiting} ${waiting === 1 ? "agent was" : "agents were"} waiting when it stopped` : ""}`;
  const unsure = sessions.filter((session) => session.waiting && !session.waits.some((wait) => wait.sure)).length;
  if (waiting && unsure === waiting) return `${waiting} ${waiting === 1 ? "agent" : "agents"} may be waiting for you`;
  const doubt = unsure ? `, though peon is not sure of ${unsure}` : "";
  if (waiting) return `${waiting} ${waiting === 1 ? "agent is" : "agents are"} waiting for you${doubt}`;
  return "Nobody is waiting for you";
}

function showHeader() {
  if (!latest) return;
  const until = latest.pause.until ? `until ${clock(latest.pause.until)}` : "until you resume";
  notice("paused", paused() ? `Paused ${until}: no sound, banner or push.` : "");
  setText(byId("pause"), paused() ? "Resume" : "Pause");
  setText(byId("summary"), summary(latest));
}

/** @param {State} state */
function show(state) {
  latest = state;
  notice("lost", "");
  showHeader();
  byId("down").hidden = !state.down;
  byId("down").title = state.down;
  showLists(state);
  showSettings(state.settings);
  for (const [name, words] of Object.entries(state.shortfalls)) notice(`shortfall-${name}`, words);
  reveal(true);
}

async function follow() {
  /** @type {number | null} */
  let seen = null;
  for (;;) {
    try {
      /** @type {State} */
      const state = await call("state", seen);
      if (String(state.packs) !== String(latest?.packs)) buildSettings(await call("sounds"));
      seen = state.serial;
      show(state);
      await sleep(state.later ? 1000 : 150); // a burst is drawn once
    } catch (error) {
      seen = null;
      reveal(false);
      if (error instanceof Locked) return notice("lost", "This tab has no key. Open the address that “peon panel” printed.");
      notice("lost", "The panel has stopped. Run “peon panel” to open it again; alerts do not depend on it.");
      await sleep(2000);
    }
  }
}

/** @type {Record<string, () => void>} */
const shortcuts = { a: reviewChosen, j: () => chooseSession(1), k: () => chooseSession(-1), p: () => pause(!paused()) };

addEventListener("keydown", (event) => {
  const typing = reviewing() || event.target instanceof Element && event.target.matches("select, input[type=number]");
  const held = event.repeat && event.key !== "j" && event.key !== "k";
  if (held && event.target instanceof HTMLButtonElement && (event.key === "Enter" || event.key === " ")) event.preventDefault();
  if (!typing && !held && !event.ctrlKey && !event.metaKey && !event.altKey) shortcuts[event.key]?.();
});
addEventListener("hashchange", () => location.reload()); // a new address was pasted into this tab
byId("pause").onclick = () => pause(!paused());
byId("start").onclick = () => attempt(() => call("start"));
for (const button of byId("quiet").querySelectorAll("button")) {
  if (button.dataset.minutes) button.onclick = () => pause(true, Number(button.dataset.minutes));
}
setInterval(() => {
  tick();
  showHeader();
}, 500);
await attempt(takeKey);
follow();
