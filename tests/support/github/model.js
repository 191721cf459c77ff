// What the stand-in GitHub knows, and the verbs with which a test changes it.

import { createHash } from "node:crypto";

const UNFINISHED = ["queued", "in_progress", "waiting", "requested", "pending"];

/** Something that runs and then concludes. `state` is GitHub's status, or at the end its conclusion. */
class Activity {
  constructor(commit, name, state) {
    this.commit = commit;
    this.github = commit.repo.github;
    this.id = this.github.nextId();
    this.name = name;
    this.createdAt = this.startedAt = this.changedAt = this.github.clock.now();
    this.state = state;
  }

  get finished() {
    return !UNFINISHED.includes(this.state);
  }

  set(state) {
    // Timestamps have whole seconds, and nothing real concludes twice in one.
    if (this.finished) this.github.clock.advance(1);
    this.state = state;
    this.changedAt = this.github.clock.now();
    return this;
  }
}

class Check extends Activity {
  constructor(commit, name, state, { app = "other-ci", run, suite, url } = {}) {
    super(commit, name, state);
    this.run = run;
    this.app = run ? "github-actions" : app;
    this.suite = run?.suite ?? suite ?? this.github.idOf(`${commit.sha} ${app}`);
    this.url = url ?? (run ? `${run.url}/job/${this.id}` : `https://ci.example/builds/${this.id}`);
    commit.checks.push(this);
  }

  /** Fails in the step of that name. `log` is text, or a function that gives an iterable of it. */
  fail({ step, log } = {}) {
    return Object.assign(this.set("failure"), { step, log });
  }
}

class Run extends Activity {
  attempt = 1;

  constructor(commit, name, state, event) {
    super(commit, name, state);
    this.event = event;
    this.suite = this.github.nextId();
    this.url = `${commit.repo.url}/actions/runs/${this.id}`;
    commit.runs.push(this);
  }

  job(name, state = "in_progress") {
    return new Check(this.commit, name, state, { run: this });
  }

  /** Starts another attempt. Its jobs replace those of the same name as they are added. */
  rerun() {
    this.attempt += 1;
    this.startedAt = this.set("in_progress").changedAt;
    return this;
  }
}

class Commit {
  runs = [];
  checks = [];
  statuses = [];

  constructor(repo) {
    this.repo = repo;
    this.sha = createHash("sha1").update(String(repo.github.nextId())).digest("hex");
    repo.commits.set(this.sha, this);
  }

  /** A workflow run, with no jobs yet. */
  run(name, state = "in_progress", { event = "pull_request" } = {}) {
    return new Run(this, name, state, event);
  }

  /** A check run of an app other than Actions. Options: `app`, `suite`, `url`. */
  check(name, state = "in_progress", options = {}) {
    return new Check(this, name, state, options);
  }

  status(context, state, { url = `https://ci.example/${encodeURIComponent(context)}` } = {}) {
    const status = Object.assign(new Activity(this, context, state), { url });
    this.statuses.push(status);
    return status;
  }

  /** The checks that GitHub lists: the latest of each suite and name, newest first. */
  get latestChecks() {
    return latest(this.checks, ({ suite, name }) => `${suite} ${name}`);
  }

  get latestStatuses() {
    return latest(this.statuses, ({ name }) => name.toLowerCase());
  }
}

function latest(list, key) {
  return [...new Map(list.map((item) => [key(item), item])).values()].sort((a, b) => b.id - a.id);
}

class Pull {
  state = "open";
  merged = false;
  labels = [];
  comments = [];
  reviews = [];
  inlineComments = [];

  /** Options become fields that a test may change later: `draft`, `mergeable`, `mergeableState`. */
  constructor(repo, { branch = "fix", base = "main", fork, ...fields }) {
    this.repo = repo;
    this.github = repo.github;
    this.id = this.github.nextId();
    this.number = repo.pulls.size + 1;
    this.branch = branch;
    this.base = base;
    this.headRepo = fork ? this.github.repo(`${fork}/${repo.name}`) : repo;
    this.createdAt = this.github.clock.now();
    Object.assign(this, { draft: false, mergeable: true, mergeableState: "clean" }, fields);
    this.push();
    repo.pulls.set(this.number, this);
  }

  get url() {
    return `${this.repo.url}/pull/${this.number}`;
  }

  /** Pushes a commit. With `lag` only the branch moves, until the test sets `head` to the commit. */
  push({ lag = false } = {}) {
    const commit = new Commit(this.repo);
    this.headRepo.branches.set(this.branch, commit);
    if (!lag) this.head = commit;
    this.updatedAt = this.github.clock.now();
    return commit;
  }

  /** `author` is a login, or null for a deleted account. One that ends in `[bot]` is an app's. */
  #write(list, body, { author = "reviewer", association = "MEMBER", ...fields }) {
    const createdAt = this.github.clock.now();
    const id = this.github.nextId();
    list.push({ id, body, author, association, createdAt, ...fields });
    return list.at(-1);
  }

  comment(body = "A comment.", options = {}) {
    return this.#write(this.comments, body, options);
  }

  /** A review; submit a PENDING one by changing its `state`. */
  review(state, body = "", options = {}) {
    return this.#write(this.reviews, body, { state, commit: this.head, ...options });
  }

  /** A comment on a line, as part of `review`, or else of a new review with no body. */
  inline(body = "A remark.", { review, path = "src/main.c", line = 7, ...options } = {}) {
    review ??= this.review("COMMENTED", "", options);
    const { author, association } = review;
    return this.#write(this.inlineComments, body, { author, association, review, path, line });
  }

  close() {
    this.state = "closed";
    this.closedAt = this.github.clock.now();
  }

  /** Merges, and returns the merge commit. */
  merge() {
    this.close();
    this.merged = true;
    this.mergeCommit = new Commit(this.repo);
    this.repo.branches.set(this.base, this.mergeCommit);
    return this.mergeCommit;
  }
}

export class Repo {
  private = false;
  commits = new Map();
  branches = new Map();
  pulls = new Map();
  /**
   * What the base branch demands, by a ruleset and by classic protection: `{ checks, strict }`. A
   * ruleset also takes `workflows` (paths) and `scanners` (tools).
   */
  ruleset;
  protection;

  constructor(github, fullName) {
    this.github = github;
    this.id = github.nextId();
    this.fullName = fullName;
    this.branches.set("main", new Commit(this));
  }

  get owner() {
    return this.fullName.split("/")[0];
  }

  get name() {
    return this.fullName.split("/")[1];
  }

  get url() {
    return `https://${this.github.host}/${this.fullName}`;
  }

  /** Opens a PR. Options: `branch`, `base`, `fork` (the owner of the head repository), any field. */
  pull(options = {}) {
    return new Pull(this, options);
  }

  /** The old name goes on answering, with redirects. */
  rename(fullName) {
    this.fullName = fullName;
    this.github.repos.set(fullName.toLowerCase(), this);
  }
}
