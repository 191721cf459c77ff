-- Reports a PR's failed checks, push after push, until it is green.

local CI = require "lib.ci"
local ccm = require "ccm"
local pr_monitor = require "lib.pr_monitor"
local verdict = require "lib.verdict"

return pr_monitor {
  summary = "Report a PR's failed checks, and wait until it is green",
  interval = "30s",
  flags = { CI.FLAGS },
  start = function(reader, args)
    local ci = CI.new(reader, args)
    return function()
      local pull = reader:pull()
      local snapshot = (pull.merged or not pull.closed) and reader:head(pull, args)
      -- Auto-merge closes a PR moments after it turns green, which is still the goal reached.
      if not snapshot or pull.merged and not verdict.judge(snapshot, args).green then
        ccm.emit("pr_closed", { merged = pull.merged })
        return ccm.unmet
      end
      return ci:report(snapshot).green and ccm.done or nil
    end,
      ci
  end,
}
