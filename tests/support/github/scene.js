// The setting of a PR monitor's test: a stand-in GitHub with one PR, and a sandbox that can reach it.

import assert from "node:assert/strict";
import { sandbox } from "../sandbox.js";
import { standIn } from "./index.js";

const POLL_START = /\/(pulls|issues)\/\d+$/;

/** `pull` has the PR's options, `programs` the sandbox's, and the rest are the stand-in's. */
export async function scene(t, { pull, programs, ...options } = {}) {
  const github = await standIn(t, options);
  const pr = github.pull(pull);
  const box = sandbox(t, { env: github.env, programs });

  /** Starts a monitor on the PR, polling fast. Later flags win. */
  function watch(monitor, ...flags) {
    const settle = ["pr-ci", "pr"].includes(monitor) && !flags.includes("--settle");
    const defaults = ["--interval", "20ms", ...(settle ? ["--settle", "0s"] : [])];
    const started = box.start([monitor, pr.url, ...defaults, ...flags]);
    return Object.assign(started, {
      /** Waits until `count` polls have both begun and ended. */
      polls(count = 3) {
        const goal = github.count(POLL_START) + count + 1;
        return started.until(() => github.count(POLL_START) >= goal, `${count} more polls`);
      },
      /** Asserts that after a few more polls these are all of the events so far. */
      async said(...expected) {
        await started.polls();
        await started.until(() => started.lines.length >= expected.length);
        assert.deepEqual(started.events.map(brief), expected);
      },
      /** Asserts on the exit code, and on all of the events. */
      async ends(code, ...expected) {
        await started.exit();
        assert.deepEqual(
          [started.code, ...started.events.map(brief)],
          [code, ...expected],
          `${started}`,
        );
      },
    });
  }
  return { github, pr, box, watch };
}

/** An event in a few words: `check_failed test`, `checks_blocked draft`, `checks_passed`. */
export function brief({ event, data }) {
  const detail = event.startsWith("monitor_") ? undefined : (data.name ?? data.reason ?? data.kind);
  return detail ? `${event} ${detail}` : event;
}

/** A finished workflow run with one job, which it returns. */
export function finishedJob(commit, state = "success", name = "test") {
  return commit.run("CI", state).job(name, state);
}
