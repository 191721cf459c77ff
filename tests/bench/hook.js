// What the plugin adds to a session: its hook after each Bash call, and its idle MCP server.

import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

import { standInClaude } from "../support/claude.js";
import { HANDSHAKE } from "../support/hub.js";
import { ROOT, Sandbox, which } from "../support/sandbox.js";
import { printTable, usage } from "./support.js";

const IDLE_SECONDS = 10;

const { hooks } = JSON.parse(fs.readFileSync(`${ROOT}/.claude-plugin/ccm/hooks/hooks.json`));
const hook = hooks.PostToolUse[0].hooks[0].command;
const box = new Sandbox();

/** The median milliseconds of a shell command, the shell's start included, with a call on stdin. */
async function timeOf(script, command, stdout) {
  const call = { cwd: box.projectDir, tool_input: { command }, tool_response: { stdout } };
  const input = box.write("call.json", JSON.stringify(call));
  const report = `${box.tmpDir}/report.json`;
  const flags = ["-N", "--warmup", "20", "--runs", "200", "--export-json", report];
  await box.spawn(which("hyperfine"), [...flags, `sh -c 'exec <${input}; ${script}'`]).exit();
  return JSON.parse(fs.readFileSync(report)).results[0].median * 1000;
}

try {
  const rows = [];
  for (const [name, command, stdout] of [
    ["hook after ls", "ls", "README.md"],
    ["hook after 30 kB of output", "make test", "ok 1 - a test\n".repeat(2200)],
    ["hook after gh pr view", "gh pr view 12", "a line of the body\n".repeat(100)],
    ["hook after a 20 kB script", `cat <<E\n${"list.push(1);\n".repeat(1500)}E`, ""],
  ]) {
    const [figure, peer] = [
      await timeOf(hook, command, stdout),
      await timeOf(":", command, stdout),
    ];
    rows.push({ name, unit: "ms", figure, peer, atMost: 5 });
  }

  const session = await standInClaude(box).start();
  const server = box.start(["channel"], { env: session.env });
  server.child.stdin.write(HANDSHAKE);
  await sleep(1500);
  const before = usage(server.pid);
  await sleep(IDLE_SECONDS * 1000);
  const { cpuMs, residentMiB } = usage(server.pid);
  const figure = (cpuMs - before.cpuMs) / IDLE_SECONDS / 10;
  rows.push({ name: "idle MCP server, no relay: CPU", unit: "%", figure });
  rows.push({ name: "idle MCP server, no relay: memory", unit: "MiB", figure: residentMiB });
  printTable("Plugin", rows, "bare sh");
} finally {
  await box.close();
}
