// log-watch beside grep -Ei: CPU and memory for a burst, the delay of one line, and the cost of rest.

import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import { append, watchLogs } from "../support/logs.js";
import { Sandbox, which } from "../support/sandbox.js";
import { elapsedMs, measure, medianOf, printTable, usage } from "./support.js";

const LAST = "ERROR the last line: fatal NullPointerException, status=500, timed out";
const IGNORED = { errorEvery: 1, flags: ["--ignore", "upstream refused"] };
const IDLE_SECONDS = 16;

/** One megabyte of a web service's log, in which every `errorEvery`th line is an error. */
function megabyte(errorEvery, colour) {
  let seed = 1;
  const random = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
  const pick = (words) => words.split("|")[random(words.split("|").length)];
  const level = (name) => (colour ? `\x1b[32m${name}\x1b[0m` : name);
  let text = "";
  for (let i = 1; text.length < 1e6; i++) {
    const time = new Date(1767225600000 + i * 37).toISOString();
    const id = random(2 ** 30)
      .toString(16)
      .padStart(8, "0");
    const route = pick("users|orders|search|cart/items|reports/export");
    text +=
      i % errorEvery === 0
        ? `${time} ${level("ERROR")} request ${id} failed: upstream refused after ${random(900)}ms\n`
        : `${time} ${level("INFO")} ${pick("GET|POST")} /api/${route}/${random(1e5)} status=200 ` +
          `request=${id} took ${random(900)}ms ${pick("from cache|served by primary|retried once")}\n`;
  }
  return text;
}

async function burst(
  name,
  pattern,
  { megabytes = 200, errorEvery = 5000, colour, flags = [] } = {},
) {
  const box = new Sandbox();
  const [file, block] = [
    path.join(box.projectDir, "burst"),
    Buffer.from(megabyte(errorEvery, colour)),
  ];
  for (let i = 0; i < megabytes; i++) append(box, file, block);
  append(box, file, `${LAST}\n`);
  const runs = megabytes > 200 ? 1 : 3;
  const ours = await medianOf(runs, async () => {
    const watch = await watchLogs(box, ["app.log", "--match", pattern, ...flags]);
    fs.linkSync(file, path.join(box.projectDir, "app.log"));
    await watch.until(() => watch.stdout.includes("the last line"));
    const used = usage(watch.pid);
    await watch.kill();
    fs.rmSync(path.join(box.projectDir, "app.log"));
    return used;
  });
  // The C locale is grep's fastest. It prints to a file, since for /dev/null it would stop early.
  const grep = await medianOf(runs, async () => {
    const out = fs.openSync(path.join(box.tmpDir, "found"), "w");
    const options = { stdio: ["ignore", out, "pipe"] };
    const { cpuMs, peakMiB } = await measure(box, which("grep"), ["-Ei", pattern, file], options);
    fs.closeSync(out);
    return { cpuMs, peakMiB };
  });
  await box.close();
  const atMost = 2 * grep.cpuMs;
  return {
    cpu: { name: `CPU, ${name}`, unit: "ms", figure: ours.cpuMs, peer: grep.cpuMs, atMost },
    memory: {
      name: `Peak memory, ${name}`,
      unit: "MiB",
      figure: ours.peakMiB,
      peer: grep.peakMiB,
      atMost: 10,
    },
  };
}

async function delayAndRest() {
  const box = new Sandbox();
  box.write("app.log", "");
  const watch = await watchLogs(box, ["app.log", "--match", "error"]);
  const words = ["a", "b", "c", "d", "e"];
  const delay = await medianOf(words.length, async () => {
    await sleep(100);
    return elapsedMs(() => {
      append(box, "app.log", `ERROR ${words.pop()}\n`);
      return new Promise((resolve) => watch.child.stdout.once("data", resolve));
    });
  });
  const before = usage(watch.pid).cpuMs;
  await sleep(IDLE_SECONDS * 1000);
  const idle = ((usage(watch.pid).cpuMs - before) * 60) / IDLE_SECONDS;
  await box.close();
  return [
    { name: "From write to event", unit: "ms", figure: delay, atMost: 50 },
    { name: "CPU in an idle minute", unit: "ms", figure: idle },
  ];
}

const usual = await burst("200 MB, one word", "error");
const storm = await burst("200 MB, every line an error", "error", { errorEvery: 1 });
const large = await burst("2 GB, one word", "error", { megabytes: 2000 });
const rows = [
  usual.cpu,
  (await burst("200 MB, five words", "error|fatal|panic|exception|timed out")).cpu,
  (await burst("200 MB, classes", "status=5[0-9]{2}|\\w+Exception")).cpu,
  (await burst("200 MB, in colour", "error|fatal", { colour: true })).cpu,
  (await burst("200 MB, 1% errors", "error", { errorEvery: 100 })).cpu,
  storm.cpu,
  (await burst("200 MB, every line ignored", "error", IGNORED)).cpu,
  large.cpu,
  usual.memory,
  storm.memory,
  large.memory,
  ...(await delayAndRest()),
];
printTable("log-watch", rows, "grep -Ei");
