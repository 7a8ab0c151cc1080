// Shows a banner in Notification Center.

/** @param {string[]} argv */
function run(argv) {
  /** @type {{title: string, body: string}} */
  const banner = JSON.parse(argv[0]);
  const app = Application.currentApplication();
  app.includeStandardAdditions = true;
  app.displayNotification(banner.body, { withTitle: banner.title });
}
