// The CPU time of each Lua call that a monitor makes, at its usual size and at ten times that, and
// of the commands that its author runs.

import { once } from "node:events";
import http from "node:http";

import { Sandbox } from "../support/sandbox.js";
import { printTable } from "./support.js";

// A name, Lua that prepares for the size `n` (1 or 10), and the call.
const LOG = `local text = ("2026-01-01 10:00:00 INFO GET /users/42 status=200 took 12ms user=élodie\\n"):rep(14 * n)`;
const ITEMS = `local items = {} for i = 1, 20 * n do items[i] = { id = i, name = "check " .. i, ok = true } end`;
const CALLS = [
  ["emit, 100 characters", `local data = { text = ("word "):rep(20 * n) }`, `ccm.emit("e", data)`],
  ["commit, state of 20 items, unchanged", `${ITEMS} ccm.state.items = items`, `ccm.commit()`],
  [
    "commit, state of 20 items, saved",
    `${ITEMS} ccm.state.items = items`,
    `items[1].id = items[1].id + 1 ccm.commit()`,
  ],
  ["json.encode, 20 items", ITEMS, `ccm.json.encode(items)`],
  [
    "json.decode, 20 items",
    `${ITEMS} local text = ccm.json.encode(items)`,
    `ccm.json.decode(text)`,
  ],
  [
    "regex.compile, 2 words",
    `local pattern = ("error|fatal|"):rep(n) .. "x"`,
    `ccm.regex.compile(pattern)`,
  ],
  ["regex find, 1 KB", `${LOG} local regex = ccm.regex.compile "error|fatal"`, `regex:find(text)`],
  [
    "scan, 1 KB",
    `${LOG} local lines = ccm.scan.new { ccm.regex.compile "error|fatal" }`,
    `lines:feed(text) lines:next()`,
  ],
  ["text.clean, 1 KB", LOG, `ccm.text.clean(text)`],
  ["text.fold, 1 KB", LOG, `ccm.text.fold(text)`],
  ["mask.secrets, 1 KB", LOG, `ccm.mask.secrets(text)`],
  ["fs.write, 1 KB", LOG, `ccm.fs.write("file", text)`],
  ["fs.read, 1 KB", `${LOG} ccm.fs.write("file", text)`, `ccm.fs.read("file")`],
  [
    "all, 2 tasks",
    `local bodies = {} for i = 1, 2 * n do bodies[i] = ccm.now end`,
    `ccm.all(bodies)`,
  ],
  ["sleep(0), once", ``, `for _ = 1, n do ccm.sleep(0) end`],
  ["process.run, 1 KB through cat", LOG, `ccm.process.run({ "cat" }, { input = text })`],
  ["http.get, 10 KB", `local url = args.url .. 10000 * n`, `ccm.http.get(url)`],
];

const timed = ([, prepare, call]) => `
  for _, n in ipairs { 1, 10 } do
    ${prepare}
    local function call() ${call} end
    call()
    local start, ends, count = os.clock(), ccm.elapsed() + 0.3, 0
    repeat
      for _ = 1, 20 do call() end
      count = count + 20
    until ccm.elapsed() > ends
    print((os.clock() - start) / count * 1e6)
  end`;

const box = new Sandbox();
const server = http.createServer(({ url }, reply) => reply.end("x".repeat(url.slice(1))));
await once(server.listen(0, "127.0.0.1"), "listening");
const script = box.write(
  "calls.lua",
  `local ccm = require "ccm"
   return ccm.monitor { args = { "url" }, run = function(args) ${CALLS.map(timed).join("")} end }`,
);
const url = `http://127.0.0.1:${server.address().port}/`;
const options = { stdio: ["ignore", "ignore", "pipe"] };
const run = await box.start([script, url, "--state=bench"], options).exit();
server.close();
if (run.code !== 0) throw new Error(`${run}`);
const figures = run.stderr.trim().split("\n").map(Number);
const calls = CALLS.map(([name], i) => ({
  name,
  unit: "µs",
  figure: figures[2 * i],
  peer: figures[2 * i + 1],
}));
printTable("CPU for a Lua call", calls, "ten times the size");

await box.close();
