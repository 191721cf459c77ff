// The PR monitors beside `gh pr checks --watch`, on one stand-in GitHub, over TLS through a proxy.

import { GitHub } from "../support/github/index.js";
import { CCM, Sandbox, until, which } from "../support/sandbox.js";
import { elapsedMs, measure, medianOf, printTable, usage } from "./support.js";

const POLLS = 30;
const LONG_WATCH = Number(process.env.LONG_WATCH ?? 100_000); // Which takes minutes.

const github = await GitHub.start({ tls: true });
github.quota.limit = github.quota.remaining = 1e6;
github.clock.secondsPerRequest = 0.1; // Days of polling at full speed must not look like a flood.
const box = new Sandbox({ env: github.env, programs: ["gh"] });
box.write(`${box.configDir}/gh/hosts.yml`, `github.com:\n  oauth_token: ${github.token}\n`);

const FAST = ["--interval", "1us"]; // Back to back, as gh polls with an interval of 0.
const ccm = {
  command: (pr, monitor = "pr-ci") => [CCM, [monitor, pr.url, ...FAST]],
  startsPoll: ({ path }) => /\/pulls\/\d+$/.test(path),
};
const gh = {
  command: (pr) => [which("gh"), ["pr", "checks", pr.url, "--watch", "--interval", "0"]],
  startsPoll: ({ body }) => body.includes("statusCheckRollup") && !body.includes('"endCursor":"'),
};

/** A PR whose checks have all passed but one, and the function that ends that one. */
function nearlyGreen({ checks, comments = 0 }) {
  const pr = github.pull();
  const run = pr.head.run("CI");
  const last = run.job("slow");
  for (let i = 1; i < checks; i++) run.job(`test (${i})`, "success");
  for (let i = 0; i < comments; i++) pr.comment("Looks reasonable to me. ".repeat(10));
  github.clock.advance(120);
  return [pr, () => last.set("success").run.set("success")];
}

/** Calls `action` with the number of each poll that `tool` begins. */
function onPoll(tool, action) {
  let polls = 0;
  github.onReply = (request) => {
    github.requests.length = 0;
    if (tool.startsPoll(request)) action(++polls);
  };
}

/** What a watch of 30 polls uses, and the quota that one of its idle polls spends. */
async function watch(tool, size, { env, monitor } = {}) {
  const [pr, finish] = nearlyGreen(size);
  const spent = [];
  onPoll(tool, (poll) => {
    spent[poll] = github.spent;
    if (poll === POLLS - 1) finish();
    if (poll === POLLS - 1 && monitor === "pr") pr.merge();
  });
  const { cpuMs, peakMiB, process } = await measure(box, ...tool.command(pr, monitor), { env });
  if (process.code !== 0) throw new Error(String(process));
  return { cpuMs, peakMiB, quota: (spent[20] - spent[10]) / 10 };
}

async function firstEvent(tool, size, { env } = {}) {
  const [pr, finish] = nearlyGreen(size);
  finish();
  let started;
  const ms = await elapsedMs(() => {
    started = box.spawn(...tool.command(pr), { env });
    return new Promise((resolve) => started.child.stdout.once("data", resolve));
  });
  if ((await started.exit()).code !== 0) throw new Error(String(started));
  return ms;
}

async function compare(title, size, { samples, targets, ...options }) {
  const [ours, theirs] = [{}, {}];
  for (const [tool, result] of new Map().set(ccm, ours).set(gh, theirs)) {
    Object.assign(result, await medianOf(samples, () => watch(tool, size, options)));
    result.firstMs = await medianOf(samples * 2 + 1, () => firstEvent(tool, size, options));
  }
  const row = (name, key, unit, share) => {
    const atMost = targets ? theirs[key] * share : undefined;
    return { name, unit, figure: ours[key], peer: theirs[key], atMost };
  };
  const rows = [
    row(`CPU for a watch of ${POLLS} polls`, "cpuMs", "ms", 1 / 3),
    row("Peak memory", "peakMiB", "MiB", 1 / 3),
    row("Start to first event, green PR", "firstMs", "ms", 1 / 2),
    row("Quota spent by an idle poll", "quota", "", 0),
  ];
  printTable(title, rows, "gh");
}

/** Growth of resident memory over a long watch, which sees a push every 100 polls. */
async function growth() {
  const pr = github.pull();
  pr.head.check("test");
  const started = box.spawn(...ccm.command(pr));
  const resident = [];
  onPoll(ccm, (poll) => {
    if (poll % 100 === 0) pr.push().check("test");
    if (poll % (LONG_WATCH / 10) === 0) resident.push(usage(started.pid).residentMiB);
  });
  await until(() => resident.length >= 10 || started.ended, "the long watch", 1_200_000);
  if (started.ended) throw new Error(String(started));
  await started.kill();
  return resident[9] - resident[0];
}

/** The delay of check_failed, and the peak memory, when the job's log has that many megabytes. */
async function failure(megabytes) {
  const megabyte = Buffer.from(`${new Date().toISOString()} ${"x".repeat(74)}\n`.repeat(10_000));
  const pr = github.pull();
  const log = () => [...Array(megabytes).fill(megabyte), "##[error]It broke.\n"];
  pr.head.run("CI").job("test").fail({ log });
  onPoll(ccm, () => {});
  const started = box.spawn(...ccm.command(pr));
  const ms = await elapsedMs(() => started.event("check_failed"));
  if (started.events[0].data.error !== "It broke.") throw new Error(String(started));
  const { peakMiB } = usage(started.pid);
  await started.kill();
  return { ms, peakMiB };
}

try {
  const [small, large] = [{ checks: 20 }, { checks: 1000, comments: 3000 }];
  await compare("pr-ci, 20 checks", small, { samples: 5, targets: true });
  await compare("pr-ci, token from gh", small, { samples: 3, env: { GH_TOKEN: undefined } });
  await compare("pr-ci, 1,000 checks", large, { samples: 1 });

  const whole = await watch(ccm, large, { monitor: "pr" });
  printTable("pr, 1,000 checks and 3,000 comments", [
    { name: `CPU for a watch of ${POLLS} polls`, unit: "ms", figure: whole.cpuMs },
    { name: "Peak memory", unit: "MiB", figure: whole.peakMiB },
    { name: "Quota spent by an idle poll", figure: whole.quota, atMost: 0 },
  ]);

  const [short, long] = [await failure(1), await failure(100)];
  const rows = [
    { name: "Start to check_failed", unit: "ms", figure: long.ms, peer: short.ms, atMost: 3000 },
    { name: "Peak memory", unit: "MiB", figure: long.peakMiB, peer: short.peakMiB },
  ];
  rows[1].atMost = short.peakMiB * 1.1;
  printTable("A failed job with a 100 MB log", rows, "with 1 MB");

  printTable(`A watch of ${LONG_WATCH.toLocaleString("en")} polls`, [
    { name: "Memory growth after the first tenth", unit: "MiB", figure: await growth(), atMost: 1 },
  ]);
} finally {
  await box.close();
  github.close();
}
