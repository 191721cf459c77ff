import { createHash } from "node:crypto";

/** A seeded source of numbers in [0, 1). */
export function seeded(seed) {
  let count = 0;
  return () => createHash("sha256").update(`${seed} ${count++}`).digest().readUInt32BE() / 2 ** 32;
}
