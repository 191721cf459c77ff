// A running log-watch, and ways to write to its log.

import fs from "node:fs";
import path from "node:path";

export const append = (box, name, content) =>
  fs.appendFileSync(path.resolve(box.projectDir, name), content);

/** Starts log-watch, and waits until it follows its files. `texts(n)` waits for n matches. */
export async function watchLogs(box, args, options) {
  const watch = box.start(["log-watch", ...args], options);
  await watch.until(() => /watching|waiting for/.test(watch.stderr));
  watch.texts = async (count) => {
    await watch.event("log_match", count);
    return watch.events.map(({ data }) => data.text);
  };
  return watch;
}
