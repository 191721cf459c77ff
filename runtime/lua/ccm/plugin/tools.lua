-- The MCP tools of `ccm channel`. They ask the relay, so its limits on what may run apply, and they
-- run outside the Bash sandbox, so they need no socket setting. Modules load on the first call,
-- since every session starts this server and few call a tool.

---Asks the relay on behalf of the session that started this server.
---@param request table
---@param start? boolean
---@return table reply
local function ask(request, start)
  local caller = require("ccm.plugin.session").current()
  request.session, request.inbox = caller.id, caller.socket
  request.cwd = request.op == "add" and (caller.cwd or require("ccm.fs").cwd()) or nil
  local client = require "ccm.relay.client"
  return client.call(request, { start = start or client.has_watches() })
end

---@param valid any
---@param problem string
local function expect(valid, problem)
  if not valid then
    require("ccm.errors").raise("usage", problem)
  end
end

---@param arguments table
---@return string
local function watch(arguments)
  local words = arguments.args or {}
  local rule = "args must be a list of strings"
  expect(type(arguments.monitor) == "string", 'monitor must be a name, such as "pr"')
  expect(type(words) == "table" and (words[1] or not next(words)), rule)
  expect(type(arguments.resume or false) == "boolean", "resume must be true or false")
  local argv = { arguments.monitor }
  for i, word in ipairs(words) do
    expect(type(word) == "string", rule)
    argv[i + 1] = word
  end
  local added = ask({ op = "add", argv = argv, resume = arguments.resume ~= false }, true)
  return ("%s %s %s as %s. Its events will arrive as messages: do not poll for them."):format(
    added.existed and "Still watching" or "Watching",
    added.monitor,
    added.target,
    added.id
  )
end

---@param arguments table
---@return string
local function unwatch(arguments)
  local id = arguments.id
  expect(type(id) == "string" or math.type(id) == "integer", "id must be one that list shows")
  expect(require("ccm.relay.client").has_watches(), "this session watches nothing")
  ask { op = "rm", id = tostring(id) }
  return ("Removed %s."):format(id)
end

---@return string
local function list()
  local watches = require("ccm.relay.client").has_watches() and ask({ op = "ls" }).watches or {}
  local lines = {}
  for i, entry in ipairs(watches) do
    lines[i] = require("ccm.json").encode(entry)
  end
  return lines[1] and table.concat(lines, "\n") or "This session watches nothing."
end

return {
  {
    name = "watch",
    description = "Watch something for this session, with no time limit. Events arrive as messages, "
      .. "also hours later, so end your turn instead of polling. Monitors: pr (checks, comments, "
      .. "conflicts and the merge), pr-ci, pr-comments, pr-merge, log-watch, and the user's own.",
    inputSchema = {
      type = "object",
      properties = {
        monitor = { type = "string", description = "The monitor's name, such as pr" },
        args = {
          type = "array",
          items = { type = "string" },
          description = "Its target and flags: a PR's URL or number (the current branch's PR if "
            .. 'left out), or ["build.log", "--match", "ERROR"]',
        },
        resume = {
          type = "boolean",
          description = "Whether an event may resume this session after it has stopped; true by default",
        },
      },
      required = { "monitor" },
    },
    call = watch,
  },
  {
    name = "unwatch",
    description = "Stop one of this session's watches.",
    inputSchema = {
      type = "object",
      properties = { id = { type = "string", description = "The id that watch or list gave" } },
      required = { "id" },
    },
    call = unwatch,
  },
  {
    name = "list",
    description = "List this session's watches, with the health of each.",
    inputSchema = { type = "object", properties = {} },
    call = list,
  },
}
