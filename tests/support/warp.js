// A ccm server on the virtual clock, which the test moves.

import { once } from "node:events";
import path from "node:path";

import { ROOT } from "./sandbox.js";

/** Starts `ccm ...args`. Its `pass(seconds)` lets time go by, and `jump` also sets the time of day. */
export async function startWarped(box, args) {
  const server = box.start([path.join(ROOT, "tests/support/warp.lua"), "--", ...args]);
  await server.until(() => server.stderr.includes("listens"));
  const ended = once(server.child, "close");
  let fail;
  ended.then(() => fail?.(new Error(`${server}`)));
  server.pass = (seconds, jump = "") =>
    new Promise((resolve, reject) => {
      fail = reject;
      server.child.stdout.once("data", resolve);
      server.child.stdin.write(`${seconds} ${jump}\n`);
    });
  return server;
}
