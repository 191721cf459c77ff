// Plugins and marketplaces on disk, for the tests of `ccm plugin check`.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";

export const ROOT = "${CLAUDE_PLUGIN_ROOT}";
export const MANIFEST = ".claude-plugin/plugin.json";
export const CATALOGUE = ".claude-plugin/marketplace.json";
export const MONITORS = "monitors/monitors.json";
export const HOOKS = "hooks/hooks.json";
export const SCRIPT = "scripts/run.sh";

/** A valid entry of monitors.json, with `fields` in place of its own. */
export const monitor = (fields) => ({
  name: "build",
  command: `"${ROOT}/${SCRIPT}"`,
  description: "Build failures",
  ...fields,
});

/** The content of a hooks.json with one hook. */
export const hooks = (fields) => ({
  hooks: { Stop: [{ hooks: [{ type: "command", command: `"${ROOT}/${SCRIPT}"`, ...fields }] }] },
});

/** The files of a valid plugin in `folder`, with `changes` in place of its own. */
export function plugin(folder, changes) {
  const files = {
    [MANIFEST]: { name: path.basename(folder) },
    [MONITORS]: [monitor()],
    [SCRIPT]: "#!/bin/sh\necho built\n",
    "README.md": "# A plugin\n",
    ...changes,
  };
  return Object.fromEntries(Object.entries(files).map(([name, v]) => [path.join(folder, name), v]));
}

/** A catalogue with an entry for each folder, or with that entry. */
export function catalogue(...entries) {
  const full = (entry) => (entry.at ? { name: path.basename(entry), source: `./${entry}` } : entry);
  return { [CATALOGUE]: { name: "market", plugins: entries.map(full) } };
}

class Special {
  constructor(make) {
    this.make = make;
  }
}
export const link = (target) => new Special((file) => fs.symlinkSync(target, file));
export const unexecutable = (text) => new Special((file) => fs.writeFileSync(file, text));

/** Writes files into the project: text as it is and executable, data as JSON. Undefined removes. */
export function write(box, files) {
  for (const [name, content] of Object.entries(files)) {
    const file = path.join(box.projectDir, name);
    fs.rmSync(file, { force: true, recursive: true });
    if (content === undefined) continue;
    fs.mkdirSync(path.dirname(file), { recursive: true });
    if (content instanceof Special) content.make(file);
    else if (typeof content === "string" || Buffer.isBuffer(content))
      box.write(file, content, 0o755);
    else box.write(file, JSON.stringify(content, null, 2));
  }
}

/** Runs the check, and gives its report with `found`: each finding as "level rule file". */
export async function check(box, ...args) {
  const run = await box.run(["plugin", "check", "--json", ...args]);
  assert.equal(run.stderr, "");
  const report = JSON.parse(run.stdout);
  const failed = report.findings.some(({ level }) => level === "error");
  assert.deepEqual([run.code, report.ok], [Number(failed), !failed]);
  const found = report.findings.map(({ level, rule, file }) => `${level} ${rule} ${file}`);
  return { ...report, found };
}
