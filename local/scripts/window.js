// Says which application and tab are in front, or brings a session's there. It never launches an application.
ObjC.import("AppKit");

/** @typedef {{action: string, pids: number[], ttys: string[], app: string, title: string}} Target */
/** @typedef {{tty: string, title: string, select: () => void}} Tab */

const TERMINAL = "com.apple.Terminal";
const ITERM = "com.googlecode.iterm2";

/** @param {string} bundle @returns {Tab[]} */
function tabsOf(bundle) {
  /** @type {Tab[]} */
  const tabs = [];
  for (const window of Application(bundle).windows()) {
    try {
      for (const tab of window.tabs()) {
        if (bundle === TERMINAL) {
          const select = () => { tab.selected = true; window.miniaturized = false; window.index = 1; };
          tabs.push({ tty: tab.tty(), title: tab.customTitle(), select });
          continue;
        }
        for (const session of tab.sessions()) {
          tabs.push({ tty: session.tty(), title: session.name(), select: () => { window.select(); tab.select(); session.select(); } });
        }
      }
    } catch (withoutTabs) {
      continue; // a settings window, for one
    }
  }
  return tabs;
}

function front() {
  const app = $.NSWorkspace.sharedWorkspace.frontmostApplication;
  const bundle = ObjC.unwrap(app.bundleIdentifier);
  const pid = app.processIdentifier;
  if (bundle === TERMINAL) {
    const tab = Application(bundle).windows[0].selectedTab;
    return { pid, tty: tab.tty(), title: tab.customTitle() };
  }
  if (bundle === ITERM) {
    const session = Application(bundle).currentWindow.currentSession;
    return { pid, tty: session.tty(), title: session.name() };
  }
  return { pid };
}

/** @param {Target} target */
function bringForward(target) {
  /** @type {Cocoa[]} */
  const all = ObjC.unwrap($.NSWorkspace.sharedWorkspace.runningApplications);
  const apps = all
    .filter((app) => Number(app.activationPolicy) === 0)
    .map((app) => ({ pid: app.processIdentifier, bundle: ObjC.unwrap(app.bundleIdentifier) }));
  const owner = target.pids.map((pid) => apps.find((app) => app.pid === pid)).find(Boolean)
    || apps.find((app) => app.bundle === target.app);
  for (const { bundle } of owner ? [owner] : apps) {
    if (bundle !== TERMINAL && bundle !== ITERM) continue;
    try {
      const tabs = tabsOf(bundle);
      const tab = tabs.find((t) => target.ttys.includes(t.tty))
        || tabs.find((t) => target.title !== "" && (t.title || "").includes(target.title));
      if (!tab) continue;
      tab.select();
      Application(bundle).activate();
      return true;
    } catch (notAllowed) {
      continue; // without the Automation permission, the application can still be raised
    }
  }
  if (owner) Application(owner.bundle).activate();
  return Boolean(owner);
}

/** @param {string[]} argv */
function run(argv) {
  /** @type {Target} */
  const target = JSON.parse(argv[0]);
  return JSON.stringify(target.action === "front" ? front() : bringForward(target));
}
