// The REST endpoints of the stand-in GitHub, under the names that the OpenAPI description uses.

import * as shapes from "./shapes.js";

/** Thrown by a handler to answer with another status than 200. */
export class Reply {
  constructor(status, body, headers = {}) {
    this.status = status;
    this.body = typeof body === "string" ? { message: body, status: String(status) } : body;
    this.headers = headers;
  }
}

export function found(value) {
  if (!value) throw new Reply(404, "Not Found");
  return value;
}

/** The page of `items` that the request asks for. Sets the Link header. */
function page({ url, replyHeaders }, items) {
  const size = Math.min(Number(url.searchParams.get("per_page") ?? 30), 100);
  const number = Number(url.searchParams.get("page") ?? 1);
  if (number * size < items.length) {
    const next = new URL(url);
    next.searchParams.set("page", number + 1);
    replyHeaders.link = `<${next}>; rel="next"`;
  }
  return items.slice((number - 1) * size, number * size);
}

const counted = (request, field, items, shape) => ({
  total_count: items.length,
  [field]: page(request, items).map(shape),
});

const pullOf = ({ repo, params }) =>
  found(repo.pulls.get(Number(params.pull_number ?? params.issue_number)));
const commitOf = ({ repo, params }) => found(repo.commits.get(params.ref));
const everywhere = (repo, list) => [...repo.commits.values()].flatMap((commit) => commit[list]);
const withId = (items, id) => found(items.find((item) => String(item.id) === id));
const jobOf = ({ repo, params }) => withId(everywhere(repo, "checks"), params.job_id);

/** A list of a PR's writings. Drafts are left out, except for their author. */
const writings = (list, shape) => (request) => {
  const pr = pullOf(request);
  const visible = pr[list].filter(
    (item) => (item.review ?? item).state !== "PENDING" || item.author === pr.github.viewer,
  );
  return page(request, visible).map((item) => shape(pr, item));
};

const REPO = "/repos/{owner}/{repo}";

export const endpoints = {
  "/user": ({ github }) => shapes.viewer(github),
  [REPO]: ({ repo }) => shapes.repository(repo),
  [`${REPO}/pulls/{pull_number}`]: (request) => shapes.pull(pullOf(request)),
  [`${REPO}/issues/{issue_number}`]: (request) => shapes.issue(pullOf(request)),
  [`${REPO}/issues/{issue_number}/comments`]: writings("comments", shapes.comment),
  [`${REPO}/pulls/{pull_number}/reviews`]: writings("reviews", shapes.review),
  [`${REPO}/pulls/{pull_number}/comments`]: writings("inlineComments", shapes.inlineComment),

  [`${REPO}/actions/runs`](request) {
    const runs = request.repo.commits.get(request.url.searchParams.get("head_sha"))?.runs ?? [];
    return counted(request, "workflow_runs", [...runs].reverse(), shapes.workflowRun);
  },
  [`${REPO}/actions/runs/{run_id}/jobs`](request) {
    const run = withId(everywhere(request.repo, "runs"), request.params.run_id);
    const jobs = run.commit.latestChecks.filter((check) => check.run === run);
    return counted(request, "jobs", jobs, shapes.job);
  },
  [`${REPO}/actions/jobs/{job_id}`]: (request) => shapes.job(jobOf(request)),
  [`${REPO}/actions/jobs/{job_id}/logs`](request) {
    const location = request.github.publish(found(jobOf(request).log));
    throw new Reply(302, undefined, { location });
  },
  [`${REPO}/commits/{ref}/check-runs`]: (request) =>
    counted(request, "check_runs", commitOf(request).latestChecks, shapes.checkRun),
  [`${REPO}/commits/{ref}/status`](request) {
    const commit = commitOf(request);
    return shapes.combinedStatus(commit, page(request, commit.latestStatuses));
  },

  [`${REPO}/rules/branches/{branch}`]: ({ repo }) => shapes.rules(repo),
  [`${REPO}/branches/{branch}`]: ({ repo, params: { branch } }) =>
    shapes.branch(repo, branch, found(repo.branches.get(branch))),
  [`${REPO}/git/ref/{ref}`]({ repo, params }) {
    const name = params.ref.replace(/^heads\//, "");
    return shapes.gitRef(repo, name, found(repo.branches.get(name)));
  },
};
