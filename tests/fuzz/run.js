// Runs the named fuzz targets, or all, a few at a time, and prints one count. fuzz.mk has the options.

import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { ROOT, Sandbox } from "../support/sandbox.js";

const { FUZZ_SECONDS, INPUT } = process.env;
const KEPT = path.join(ROOT, ".build/fuzz");

async function fuzz(name) {
  const box = new Sandbox();
  const corpus = FUZZ_SECONDS ? path.join(KEPT, "corpus", name) : box.cacheDir;
  fs.mkdirSync(corpus, { recursive: true });
  const args = ["run", "tests/fuzz/main.lua", name, corpus, `${KEPT}/${name}-`];
  if (FUZZ_SECONDS) args.push("--seconds", FUZZ_SECONDS);
  if (INPUT) args.push("--input", path.resolve(INPUT));
  const run = box.start(args, { cwd: ROOT });
  await new Promise((resolve) => run.child.on("close", resolve));
  const report = await box.close().catch((error) => error.message);

  const [, inputs, features] = /^#(\d+)\s+DONE .* ft: (\d+)/m.exec(run.stderr) ?? [];
  if (run.code === 0 && !report && (inputs || INPUT)) {
    console.log(`ok   ${name}${inputs ? ` (${inputs} inputs, ${features} features)` : ""}`);
    return true;
  }
  const fault = /^FAULT [^]*?(?=^==\d+)/m.exec(run.stderr)?.[0] ?? run.stderr.slice(-3000);
  const saved = /written to (.*)/.exec(run.stderr)?.[1];
  console.log(`FAIL ${name}\n${fault}${report ?? ""}`);
  if (saved) console.log(`To repeat it: make fuzz ONLY=${name} INPUT=${saved}`);
  return false;
}

const all = fs.readdirSync(path.join(ROOT, "tests/fuzz/targets"));
const names = process.argv[2] ? process.argv.slice(2) : all.map((file) => path.parse(file).name);
const total = { passed: 0, failed: 0 };

async function work() {
  for (let name; (name = names.shift());) total[(await fuzz(name)) ? "passed" : "failed"]++;
}

await Promise.all(os.cpus().map(work));
console.log(`${total.passed} passed, ${total.failed} failed`);
process.exitCode = total.failed === 0 ? 0 : 1;
