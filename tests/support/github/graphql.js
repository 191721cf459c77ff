// As much GraphQL as gh needs for `pr view`, `pr checks` and `repo view`. Queries are told apart by
// name, and answered with every field that those commands may ask for.

import { iso } from "./shapes.js";

const repository = (repo) => ({
  id: `R_${repo.id}`,
  name: repo.name,
  nameWithOwner: repo.fullName,
  owner: { login: repo.owner },
  url: repo.url,
  viewerPermission: "WRITE",
  defaultBranchRef: { name: "main" },
});

const checkRun = (check) => ({
  __typename: "CheckRun",
  name: check.name,
  checkSuite: { workflowRun: { workflow: { name: check.run?.name ?? "" } } },
  status: check.finished ? "COMPLETED" : check.state.toUpperCase(),
  conclusion: check.finished ? check.state.toUpperCase() : null,
  startedAt: iso(check.startedAt),
  completedAt: check.finished ? iso(check.changedAt) : null,
  detailsUrl: check.url,
});

const statusContext = (status) => ({
  __typename: "StatusContext",
  context: status.name,
  state: status.state.toUpperCase(),
  targetUrl: status.url,
  createdAt: iso(status.createdAt),
});

function rollup({ head }, cursor) {
  const all = [...head.latestChecks.map(checkRun), ...head.latestStatuses.map(statusContext)];
  const end = Number(cursor ?? 0) + 100;
  const pageInfo = { hasNextPage: end < all.length, endCursor: String(end) };
  const contexts = { nodes: all.slice(end - 100, end), pageInfo };
  return { nodes: [{ commit: { statusCheckRollup: { contexts } } }] };
}

const pullRequest = (pr, { query, variables }) => ({
  id: `${pr.repo.fullName}#${pr.number}`,
  number: pr.number,
  url: pr.url,
  state: pr.merged ? "MERGED" : pr.state.toUpperCase(),
  baseRefName: pr.base,
  headRefName: pr.branch,
  isCrossRepository: pr.headRepo !== pr.repo,
  headRepositoryOwner: { login: pr.headRepo.owner },
  statusCheckRollup: query.includes("statusCheckRollup")
    ? rollup(pr, variables.endCursor)
    : undefined,
});

class Missing extends Error {}

function repoNamed(github, fullName) {
  const repo = github.repos.get(fullName.toLowerCase());
  if (!repo) throw new Missing(`Could not resolve to a Repository with the name '${fullName}'.`);
  return repo;
}

function pullNumbered(repo, number) {
  const pr = repo.pulls.get(Number(number));
  if (!pr) throw new Missing(`Could not resolve to a PullRequest with the number of ${number}.`);
  return pr;
}

const queries = {
  PullRequestByNumber(github, request) {
    const { owner, repo, pr_number } = request.variables;
    const pr = pullNumbered(repoNamed(github, `${owner}/${repo}`), pr_number);
    return { repository: { pullRequest: pullRequest(pr, request) } };
  },
  PullRequestForBranch(github, request) {
    const { owner, repo, headRefName } = request.variables;
    const pulls = [...repoNamed(github, `${owner}/${repo}`).pulls.values()].reverse();
    const nodes = pulls.filter((pr) => pr.branch === headRefName);
    const pullRequests = { nodes: nodes.map((pr) => pullRequest(pr, request)) };
    return { repository: { pullRequests, defaultBranchRef: { name: "main" } } };
  },
  PullRequestStatusChecks(github, request) {
    const [fullName, number] = request.variables.id.split("#");
    return { node: pullRequest(pullNumbered(repoNamed(github, fullName), number), request) };
  },
  RepositoryInfo: (github, { variables: { owner, name } }) => ({
    repository: repository(repoNamed(github, `${owner}/${name}`)),
  }),
  RepositoryNetwork(github, { query }) {
    const asked = query.matchAll(/(repo_\d+): repository\(owner: "(.+?)", name: "(.+?)"\)/g);
    const repos = [...asked].map(([, alias, owner, name]) => [
      alias,
      repository(repoNamed(github, `${owner}/${name}`)),
    ]);
    return { viewer: { login: github.viewer }, ...Object.fromEntries(repos) };
  },
  // Newer versions of gh ask what the schema has.
  PullRequest_fields: () => ({
    PullRequest: { fields: [] },
    StatusCheckRollupContextConnection: { fields: [] },
  }),
  PullRequest_fields2: () => ({ WorkflowRun: { fields: [] } }),
  UserCurrent: (github) => ({ viewer: { login: github.viewer } }),
};

export function graphql({ github, body }) {
  const request = JSON.parse(body);
  const answer = queries[request.query.match(/query (\w+)/)?.[1]];
  try {
    if (!answer) throw new Missing(`The stand-in does not know this query: ${request.query}`);
    return { data: answer(github, request) };
  } catch (error) {
    if (!(error instanceof Missing)) throw error;
    return { data: null, errors: [{ type: "NOT_FOUND", message: error.message }] };
  }
}
