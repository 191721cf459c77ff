-- The ways to name a PR: a line of the target, and one of --repo.

local ccm = require "ccm"
local support = require "support"

return {
  runs = 20000,
  longest = 200,
  seeds = {
    "https://github.com/acme/app/pull/12/files?w=1#top",
    "acme/app#12",
    "intranet/acme/app#1",
    "#12\ngithub.com/acme/app.git",
    "fork:fix/login\nacme/app",
  },
  words = "https:// http:// github.com www. ghe.com /pull/ .git # @ : .. %2e -R -- 99999999999999999999",
  prepare = function(t)
    t.env("GH_TOKEN", "fuzzing-token")
    t.gh({ "auth" }, { code = 1 })
    t.gh({ "pr", "view" }, { json = { url = "https://github.com/acme/app/pull/7" } })
  end,
  check = function(t, input)
    local text, repo = support.fields(input, 2)
    local pull = support.attempt("usage failed", ccm.github.pull, text, repo ~= "" and repo or nil)
    for _, command in ipairs(t.commands) do
      assert(command.argv[2] == "auth" or command.argv[6] == "--", "gh may take it for a flag")
    end
    if pull then
      t.equal(ccm.github.pull(pull.url), pull, "its canonical URL is another PR")
      t.equal(ccm.github.pull(pull.url:upper() .. "/files"), pull)
      assert(pull.repo:find("^[%w_-]+/[%w._-]+$") and not pull.repo:find("/%.%.?$"), pull.repo)
      assert(pull.host:find("^[%w.:-]+$") and math.type(pull.number) == "integer", pull.url)
    end
  end,
}
