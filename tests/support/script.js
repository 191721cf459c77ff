import fs from "node:fs";

/** Writes a monitor whose `run` is `body`, and returns its path. */
export function script(box, body, name = "script.lua") {
  const source = `local ccm = require "ccm"
return ccm.monitor { args = { "words..." }, run = function(args)
${body}
end }`;
  return box.write(name, source);
}

/** Whether a process runs. One that has ended and that nobody has reaped does not. */
export function isRunning(pid) {
  try {
    return !/\) Z /.test(fs.readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}
