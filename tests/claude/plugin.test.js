// ccm's plugin, and one from the kit, in the real client.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { claudeModule } from "../support/claude.js";
import { finishedJob } from "../support/github/scene.js";
import { startHub } from "../support/hub.js";
import { ROOT, until } from "../support/sandbox.js";
import { BYPASS, realClaude } from "./harness.js";

const TOOL = "mcp__plugin_ccm_ccm__";

/** A world with the plugin installed from a clone, and a gh whose `pr create` opens `pr`. */
async function withPlugin(t, options) {
  const world = await realClaude(t, options);
  const { box, github } = world;
  const [origin, clone] = ["origin", "ccm"].map((name) => path.join(box.tmpDir, name));
  fs.cpSync(path.join(ROOT, ".claude-plugin"), `${origin}/.claude-plugin`, { recursive: true });
  const git = "git -c user.name=author -c user.email=author@example.com";
  const commit = `cd ${origin} && git init -q && git add . && ${git} commit -qm plugin`;
  await world.run("sh", "-c", `${commit} && git clone -q . ${clone}`);
  await world.run("claude", "plugin", "marketplace", "add", clone);
  await world.run("claude", "plugin", "install", "ccm@ccm");
  const pr = github.pull();
  box.program("gh", `#!/bin/sh\n[ "$2" = create ] && echo ${pr.url} || exec /usr/bin/gh "$@"\n`);
  return Object.assign(world, { pr });
}

test("the marketplace and the plugin pass the strict validator", async (t) => {
  const world = await realClaude(t);
  for (const folder of [ROOT, path.join(ROOT, ".claude-plugin/ccm")]) {
    assert.match(await world.run("claude", "plugin", "validate", "--strict", folder), /passed/);
  }
});

for (const [mode, flags] of Object.entries({ default: [], bypassPermissions: BYPASS })) {
  test(`gh pr create leads to a CI failure reaching the model, in ${mode} mode`, async (t) => {
    const world = await withPlugin(t);
    finishedJob(world.pr.head, "failure");
    const session = await world.open(...flags);
    await session.bash("gh pr create --fill");
    await world.model.hears(`ccm is watching ${world.pr.url}`);
    assert.equal((await world.model.hears("check_failed")).session, session.id);
    await session.until(() => session.entry.status === "idle", "nothing to keep it alive");
    assert.doesNotMatch(await session.screen(), /Held|hook error/);
  });
}

test("a push is watched even if a later part of the command fails", async (t) => {
  const world = await withPlugin(t);
  const git = "git -c user.name=author -c user.email=author@example.com";
  const setUp = [
    `git init -q --bare ${world.box.tmpDir}/remote && git init -qb fix`,
    `git remote add origin ${world.github.repo().url}`,
    `${git} commit -q --allow-empty -m fix`,
  ];
  await world.run("sh", "-c", setUp.join(" && "));
  const session = await world.open();
  await session.bash(`git push ${world.box.tmpDir}/remote fix && false`);
  await world.model.hears(`ccm is watching ${world.pr.url}`);
});

test("the tools work, and what waited for a session comes as one message", async (t) => {
  const world = await withPlugin(t);
  const { pr, model } = world;
  const session = await world.open(...BYPASS);

  await t.test("the server's handshake succeeds, and nothing is printed unasked", async () => {
    assert.equal(await session.call(`${TOOL}list`, {}), "This session watches nothing.");
    assert.match(JSON.stringify(model.turns.at(-1).body), /ci_rollup/);
    assert.doesNotMatch(await session.screen(), /hook|failed|not on PATH/);
  });

  await t.test("a watch from before /clear still delivers", async () => {
    const args = [pr.url, "--interval", "100ms"];
    await session.call(`${TOOL}watch`, { monitor: "pr-comments", args, resume: false });
    await session.clear();
    assert.equal((await model.hears(`"id":${pr.comment().id}`)).session, session.id);
    await world.delivery((watch) => watch.queued === 0);
  });

  await t.test("the user's own resume brings what waited", async () => {
    await session.idle();
    await session.exit();
    const first = pr.comment();
    await world.delivery((watch) => watch.delivery === "waiting");
    const second = pr.comment();
    await world.delivery((watch) => watch.queued === 2);
    const resumed = await world.open("--resume", session.id, ...BYPASS);
    const { text } = await model.hears(`"id":${first.id}`);
    assert.match(text, new RegExp(`"id":${second.id}`));
    assert.equal(text.match(/ccm message/g).length, 1);

    await resumed.idle();
    const { id } = JSON.parse(await resumed.call(`${TOOL}list`, {}));
    assert.equal(await resumed.call(`${TOOL}unwatch`, { id }), `Removed ${id}.`);
  });
});

test("a session that the relay resumes has the plugin's server again", async (t) => {
  const world = await withPlugin(t);
  const { pr, model } = world;
  const session = await world.open(...BYPASS);
  const args = [pr.url, "--interval", "100ms"];
  await session.call(`${TOOL}watch`, { monitor: "pr-comments", args });
  await session.exit();
  assert.equal((await model.hears(`"id":${pr.comment().id}`)).session, session.id);
  const cue = model.cue(`${TOOL}list`, {});
  const [resumed] = await claudeModule(world.box).live();
  await claudeModule(world.box).send(resumed.socket, cue);
  assert.equal(JSON.parse((await until(() => model.result(cue))).text).session, session.id);
});

test("a PR opened under `claude -p` does not hold up its exit", async (t) => {
  const world = await withPlugin(t);
  await world.run("claude", "-p", world.model.cue("Bash", { command: "gh pr create" }));
  await world.model.hears("ccm is watching");
});

test("with a hub configured, the client's handshake leads to a subscription", async (t) => {
  const hub = await startHub(t);
  const world = await withPlugin(t, { env: () => ({ GITHUB_RELAY_WS_URL: hub.url() }) });
  const session = await world.open();
  await hub.subscribers(1);
  assert.equal(await session.call(`${TOOL}list`, {}), "This session watches nothing.");
  await session.exit();
  await hub.subscribers(0);
});

test("the user's `hold` is respected", async (t) => {
  const world = await withPlugin(t, { settings: { crossSessionInbound: "hold" } });
  finishedJob(world.pr.head, "failure");
  const session = await world.open();
  await session.say(world.model.cue("Bash", { command: "gh pr create" }));
  await world.model.hears("ccm is watching");
  await world.delivery((watch) => watch.delivery === "held");
  assert.deepEqual(world.model.told("check_failed"), []);
});

test("under the Bash sandbox, the hook and the tools need no socket setting", async (t) => {
  const sandbox = { enabled: true, failIfUnavailable: true, allowUnsandboxedCommands: false };
  sandbox.enableWeakerNestedSandbox = true; // Within isolate.sh it cannot mount a /proc of its own.
  const world = await withPlugin(t, { settings: { sandbox } });
  finishedJob(world.pr.head, "failure");
  const session = await world.open();
  assert.match(await session.bash("gh pr create"), /^https:/);
  await world.model.hears("check_failed");
  await session.idle();
  assert.match(await session.bash("ccm relay ls"), /cannot reach the relay.*`watch` tool/);
  assert.equal(JSON.parse(await session.call(`${TOOL}list`, {})).target, world.pr.url);
});

test("without ccm the plugin says how to install it, and fails no command", async (t) => {
  const world = await withPlugin(t);
  fs.rmSync(path.join(world.box.binDir, "ccm"));
  const session = await world.open();
  await session.shows(/ccm program is not on PATH[^]*make\s+install/);
  assert.match(await session.bash("gh pr create"), /^https:\S+\s*$/);
  assert.doesNotMatch(await session.screen(), /hook error/);
});

test("a plugin fresh from the kit passes both validators, and reaches the model", async (t) => {
  const world = await realClaude(t);
  await world.run("ccm", "plugin", "new", "builds");
  await world.run("ccm", "plugin", "check", "builds");
  await world.run("claude", "plugin", "validate", "--strict", "builds");
  await world.open("--plugin-dir", "builds");
  world.box.write("build-report.txt", "FAIL login\n");
  assert.match((await world.model.hears("build_failed")).text, /login/);
});
