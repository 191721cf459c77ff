// How long each command that needs no network takes, beside /bin/true.

import fs from "node:fs";

import { standInClaude } from "../support/claude.js";
import { startRelay } from "../support/relay.js";
import { CCM, ROOT, Sandbox, which } from "../support/sandbox.js";
import { script } from "../support/script.js";
import { elapsedMs, medianOf, printTable } from "./support.js";

const box = new Sandbox();
standInClaude(box);

async function millisecondsOf(command, ...options) {
  const report = `${box.tmpDir}/times.json`;
  const args = ["-N", "--warmup=20", "--runs=200", `--export-json=${report}`, ...options, command];
  const run = await box.spawn(which("hyperfine"), args).exit();
  if (run.code !== 0) throw new Error(String(run));
  return JSON.parse(fs.readFileSync(report, "utf8")).results[0].median * 1000;
}

/** From SIGTERM to the exit of a script that has a child which ignores that signal. */
async function shutdown(name, rest) {
  const child = `ccm.process.spawn({ "sh", "-c", "trap '' TERM; echo; sleep 99" })`;
  const file = script(box, `local c = ${child} c.stdout:read() ccm.emit("up") ${rest}`);
  const figure = await medianOf(3, async () => {
    const run = box.start([file]);
    await run.event("up");
    return elapsedMs(() => run.kill());
  });
  return { name, unit: "ms", figure, atMost: 1000 };
}

try {
  await startRelay(box);
  script(box, `ccm.emit("hello")`, "hello.lua");
  await box.run(["new", "tested"]);
  const fresh = [
    `--prepare=${which("rm")} -rf fresh ${box.configDir}/ccm/monitors/fresh.lua ${box.configDir}/ccm/monitors/fresh_test.lua`,
  ];
  const commands = [
    ["--version"],
    ["--help"],
    ["pr-ci --help"],
    ["run hello.lua"],
    ["list"],
    ["exec -- /bin/true"],
    ["new fresh", fresh],
    [`test ${box.configDir}/ccm/monitors/tested_test.lua`],
    ["relay ls"],
    ["relay log"],
    ["plugin new fresh", fresh],
    [`plugin check ${ROOT}`],
    ["hub token acme"],
  ];
  box.env.TOKEN_SECRET = "a secret for the benchmark";
  const rows = [];
  for (const [command, options = []] of commands) {
    const peer = await millisecondsOf("/bin/true");
    const figure = await millisecondsOf(`${CCM} ${command}`, ...options);
    const name = `ccm ${command.replace(/ \/.*/, "")}`;
    rows.push({ name, unit: "ms", figure, peer, atMost: 4 * peer });
  }
  printTable("Commands, start to exit", rows, "/bin/true");
  printTable("SIGTERM to exit", [
    await shutdown("A script that waits", `ccm.sleep("1h")`),
    await shutdown("A script that computes", "while true do end"),
  ]);
} finally {
  await box.close();
}
