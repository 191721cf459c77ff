// The model as GitHub's REST API writes it, with every field that the OpenAPI description requires,
// so that replies are as large as real ones.

export const iso = (ms) => (ms ? new Date(ms).toISOString().replace(/\.\d+/, "") : null);

const words = (text) => text.split(/\s+/);
const fill = (names, value) => Object.fromEntries(words(names).map((key) => [key, value]));
const urls = (names, base) =>
  Object.fromEntries(words(names).map((key) => [`${key}_url`, `${base}/${key}`]));
const identity = (id) => ({ id, node_id: `N_${id}` });
const times = (created, updated = created) => ({
  created_at: iso(created),
  updated_at: iso(updated),
});
const progress = ({ state, finished }) => ({
  status: finished ? "completed" : state,
  conclusion: finished ? state : null,
});

const LONG_AGO = Date.UTC(2020, 0);
const USER_URLS = `avatar events followers following gists organizations received_events repos
  starred subscriptions`;
const REPO_URLS = `archive assignees blobs branches clone collaborators comments commits compare
  contents contributors deployments downloads events forks git git_commits git_refs git_tags hooks
  issue_comment issue_events issues keys labels languages merges milestones notifications pulls
  releases ssh stargazers statuses subscribers subscription svn tags teams trees`;

export const apiUrl = (repo) => `${repo.github.apiUrl}/repos/${repo.fullName}`;

export function user(github, login) {
  if (login === null) return null;
  const url = `${github.apiUrl}/users/${encodeURIComponent(login)}`;
  return {
    login,
    ...identity(github.idOf(login)),
    type: login.endsWith("[bot]") ? "Bot" : "User",
    url,
    html_url: `https://${github.host}/${encodeURIComponent(login)}`,
    ...urls(USER_URLS, url),
    gravatar_id: "",
    site_admin: false,
  };
}

export const viewer = (github) => ({
  ...user(github, github.viewer),
  ...fill("bio blog company email hireable location name", null),
  ...fill("followers following public_gists public_repos", 0),
  ...times(LONG_AGO),
});

export const repository = (repo) => ({
  ...identity(repo.id),
  name: repo.name,
  full_name: repo.fullName,
  private: repo.private,
  owner: user(repo.github, repo.owner),
  url: apiUrl(repo),
  html_url: repo.url,
  ...urls(REPO_URLS, apiUrl(repo)),
  ...fill("description homepage language license mirror_url", null),
  ...fill("fork archived disabled has_discussions has_downloads has_issues has_pages", false),
  ...fill("has_projects has_wiki", false),
  ...fill("forks forks_count open_issues open_issues_count size stargazers_count", 0),
  ...fill("network_count subscribers_count watchers watchers_count", 0),
  default_branch: "main",
  ...times(LONG_AGO),
  pushed_at: iso(LONG_AGO + repo.commits.size * 1000), // Moves with every push, as GitHub's does.
  permissions: repo.permissions,
});

const side = (repo, ref, sha) => ({
  label: `${repo.owner}:${ref}`,
  ref,
  sha,
  user: user(repo.github, repo.owner),
  repo: repository(repo),
});

const conversation = (pr, url) => ({
  ...identity(pr.id),
  number: pr.number,
  state: pr.state,
  title: "Fix the build",
  body: null,
  user: user(pr.github, pr.github.viewer),
  url,
  html_url: pr.url,
  comments: pr.comments.length,
  labels: pr.labels.map((name) => ({ name })),
  locked: false,
  draft: pr.draft,
  ...fill("assignee milestone", null),
  ...times(pr.createdAt, pr.updatedAt),
  closed_at: iso(pr.closedAt),
  author_association: "MEMBER",
});

const pullUrl = (pr) => `${apiUrl(pr.repo)}/pulls/${pr.number}`;
const issueUrl = (pr) => `${apiUrl(pr.repo)}/issues/${pr.number}`;
const mergedAt = (pr) => (pr.merged ? iso(pr.closedAt) : null);

export const pull = (pr) => ({
  ...conversation(pr, pullUrl(pr)),
  ...urls("comments commits diff issue patch review_comment review_comments statuses", pullUrl(pr)),
  _links: fill("comments commits html issue review_comment review_comments self statuses", {
    href: pullUrl(pr),
  }),
  head: side(pr.headRepo, pr.branch, pr.head.sha),
  base: side(pr.repo, pr.base, pr.repo.branches.get(pr.base).sha),
  merged: pr.merged,
  merged_at: mergedAt(pr),
  merge_commit_sha: pr.mergeCommit?.sha ?? null,
  mergeable: pr.mergeable,
  mergeable_state: { false: "dirty", null: "unknown" }[pr.mergeable] ?? pr.mergeableState,
  ...fill("auto_merge merged_by", null),
  ...fill("additions changed_files commits deletions", 1),
  review_comments: pr.inlineComments.length,
  maintainer_can_modify: false,
});

export const issue = (pr) => ({
  ...conversation(pr, issueUrl(pr)),
  ...urls("comments events labels", issueUrl(pr)),
  repository_url: apiUrl(pr.repo),
  pull_request: {
    url: pullUrl(pr),
    html_url: pr.url,
    ...urls("diff patch", pr.url),
    merged_at: mergedAt(pr),
  },
});

const writing = (pr, { id, body, author, association }) => ({
  ...identity(id),
  user: user(pr.github, author),
  body,
  author_association: association,
  html_url: `${pr.url}#${id}`,
});

export const comment = (pr, item) => ({
  ...writing(pr, item),
  url: `${apiUrl(pr.repo)}/issues/comments/${item.id}`,
  issue_url: issueUrl(pr),
  ...times(item.createdAt),
});

export const review = (pr, item) => ({
  ...writing(pr, item),
  state: item.state,
  commit_id: item.commit.sha,
  submitted_at: item.state === "PENDING" ? undefined : iso(item.createdAt),
  pull_request_url: pullUrl(pr),
  _links: fill("html pull_request", { href: pr.url }),
});

export const inlineComment = (pr, item) => ({
  ...writing(pr, item),
  url: `${apiUrl(pr.repo)}/pulls/comments/${item.id}`,
  pull_request_review_id: item.review.id,
  diff_hunk: "@@ -1 +1 @@",
  path: item.path,
  line: item.line,
  ...fill("commit_id original_commit_id", item.review.commit.sha),
  ...times(item.createdAt),
  pull_request_url: pullUrl(pr),
  _links: fill("self html pull_request", { href: pr.url }),
});

export function workflowRun(run) {
  const { repo, sha } = run.commit;
  const url = `${apiUrl(repo)}/actions/runs/${run.id}`;
  return {
    ...identity(run.id),
    name: run.name,
    display_title: run.name,
    path: run.path ?? `.github/workflows/${run.name.toLowerCase()}.yml`,
    workflow_id: run.github.idOf(`workflow ${run.name}`),
    check_suite_id: run.suite,
    event: run.event,
    ...progress(run),
    head_sha: sha,
    ...fill("head_branch head_commit", null),
    run_number: 1,
    run_attempt: run.attempt,
    run_started_at: iso(run.startedAt),
    ...times(run.createdAt, run.changedAt),
    url,
    html_url: run.url,
    ...urls("artifacts cancel check_suite jobs logs rerun workflow", url),
    pull_requests: [],
    ...fill("repository head_repository", repository(repo)),
  };
}

const execution = (check, url) => ({
  ...identity(check.id),
  name: check.name,
  head_sha: check.commit.sha,
  url,
  html_url: check.run ? check.url : `${check.commit.repo.url}/runs/${check.id}`,
  ...progress(check),
  started_at: iso(check.startedAt),
  completed_at: check.finished ? iso(check.changedAt) : null,
});

export function checkRun(check) {
  const url = `${apiUrl(check.commit.repo)}/check-runs/${check.id}`;
  return {
    ...execution(check, url),
    details_url: check.url,
    external_id: "",
    check_suite: { id: check.suite },
    output: { ...fill("title summary text", null), annotations_count: 0, annotations_url: url },
    app: {
      ...identity(check.github.idOf(check.app)),
      ...fill("slug name description", check.app),
      owner: user(check.github, check.app),
      ...fill("external_url html_url", `https://${check.github.host}/apps/${check.app}`),
      ...times(LONG_AGO),
      permissions: { checks: "write" },
      events: ["check_run", "check_suite"],
    },
    pull_requests: [],
  };
}

export function job(check) {
  const url = `${apiUrl(check.commit.repo)}/actions/jobs/${check.id}`;
  const span = { started_at: iso(check.startedAt), completed_at: iso(check.changedAt) };
  return {
    ...execution(check, url),
    run_id: check.run.id,
    run_attempt: check.run.attempt,
    workflow_name: check.run.name,
    ...urls("check_run run", url),
    ...fill("head_branch runner_id runner_name runner_group_id runner_group_name", null),
    labels: ["ubuntu-latest"],
    created_at: iso(check.createdAt),
    steps: [
      { number: 1, name: "Set up job", status: "completed", conclusion: "success", ...span },
      { number: 2, name: check.step ?? "Run make", ...progress(check), ...span },
    ],
  };
}

const status = (item) => ({
  ...identity(item.id),
  context: item.name,
  state: item.state,
  target_url: item.url,
  ...fill("description avatar_url", null),
  url: `${apiUrl(item.commit.repo)}/statuses/${item.commit.sha}`,
  ...times(item.createdAt, item.changedAt),
});

export function combinedStatus(commit, page) {
  const states = commit.latestStatuses.map(({ state }) => state);
  const pending = states.length === 0 || states.includes("pending");
  const failed = states.includes("failure") || states.includes("error");
  return {
    state: failed ? "failure" : pending ? "pending" : "success",
    sha: commit.sha,
    total_count: states.length,
    statuses: page.map(status),
    repository: repository(commit.repo),
    ...fill("url commit_url", `${apiUrl(commit.repo)}/commits/${commit.sha}`),
  };
}

export const gitRef = (repo, name, { sha }) => ({
  ref: `refs/heads/${name}`,
  node_id: `REF_${name}`,
  url: `${apiUrl(repo)}/git/refs/heads/${encodeURIComponent(name)}`,
  object: { type: "commit", sha, url: `${apiUrl(repo)}/git/commits/${sha}` },
});

/** A required check is a name, or `{ name, app }` when only that app may report it. */
const demands = (repo, { checks = [] } = {}) =>
  checks.map(({ name, app }, i) => [name ?? checks[i], app && repo.github.idOf(app)]);

export function rules(repo) {
  if (!repo.ruleset) return [];
  const parameters = {
    strict_required_status_checks_policy: repo.ruleset.strict ?? false,
    required_status_checks: demands(repo, repo.ruleset).map(([context, integration_id]) => ({
      context,
      integration_id,
    })),
  };
  const workflows = (repo.ruleset.workflows ?? []).map((path) => ({ path, repository_id: 1 }));
  const thresholds = { alerts_threshold: "errors", security_alerts_threshold: "critical" };
  const scanners = (repo.ruleset.scanners ?? []).map((tool) => ({ tool, ...thresholds }));
  return [
    { type: "deletion" },
    { type: "required_status_checks", parameters },
    { type: "workflows", parameters: { workflows } },
    { type: "code_scanning", parameters: { code_scanning_tools: scanners } },
  ];
}

export function branch(repo, name, { sha }) {
  const url = `${apiUrl(repo)}/branches/${encodeURIComponent(name)}`;
  const required = demands(repo, repo.protection);
  const nobody = fill("author committer", null);
  return {
    name,
    commit: {
      sha,
      node_id: `C_${sha}`,
      ...fill("url html_url comments_url", url),
      ...nobody,
      commit: { ...nobody, comment_count: 0, message: "A commit", tree: { sha, url }, url },
      parents: [],
    },
    _links: { html: repo.url, self: url },
    protected: Boolean(repo.protection),
    protection: {
      enabled: Boolean(repo.protection),
      required_status_checks: {
        enforcement_level: repo.protection ? "everyone" : "off",
        contexts: required.map(([context]) => context),
        checks: required.map(([context, app]) => ({ context, app_id: app ?? null })),
      },
    },
    protection_url: `${url}/protection`,
  };
}
