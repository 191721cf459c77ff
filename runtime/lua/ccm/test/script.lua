-- Scripted replies that stand in for the network and for programs while a test runs.

local errors = require "ccm.errors"
local json = require "ccm.json"
local tasks = require "ccm.tasks"

---@class ccm.ScriptedReply
---@field status? integer 200 by default
---@field headers? table<string, string>
---@field body? string
---@field json? any a body to give as JSON
---@field error? string no answer comes, for this reason
---@field delay? number|string

---@class ccm.ScriptedResult
---@field code? integer 0 by default
---@field stdout? string
---@field stderr? string
---@field json? any stdout to give as JSON
---@field delay? number|string until it prints and exits

---Replies for whatever starts with a prefix. The longest prefix wins, then the newest.
---@class ccm.Script
---@field calls table[] all that was asked, in order
---@field package rules { prefix: string, replies: table, used: integer }[]
---@field unscripted? string the first call that had no reply
local Script = {}
Script.__index = Script

---@param prefix string
---@param replies any one reply, a function that gives one, or a list of these whose last repeats
function Script:add(prefix, replies)
  replies = type(replies) == "table" and replies[1] and replies or { replies }
  table.insert(self.rules, { prefix = prefix, replies = replies, used = 0 })
end

---@private
---@param asked string[] the ways to spell the call
---@param call table
---@return table
function Script:answer(asked, call)
  table.insert(self.calls, call)
  local best
  for _, rule in ipairs(self.rules) do
    for _, text in ipairs(asked) do
      if
        text:sub(1, #rule.prefix) == rule.prefix and (not best or #rule.prefix >= #best.prefix)
      then
        best = rule
      end
    end
  end
  if not best then
    self.unscripted = self.unscripted or asked[1] -- the monitor may catch the error
    error("the test scripts no reply for: " .. asked[1], 0)
  end
  best.used = math.min(best.used + 1, #best.replies)
  local reply = best.replies[best.used]
  return type(reply) == "function" and reply(call) or reply
end

---Takes the place of ccm.http.backend.
---@param request ccm.Request
---@return table
function Script:request(request)
  local call = { time = tasks.now(), headers = request.headers or {}, body = request.body }
  call.method, call.url = request.method, request.url
  local reply = self:answer({ request.method .. " " .. request.url, request.url }, call)
  tasks.sleep(reply.delay or 0)
  if reply.error then
    errors.raise("offline", "%s %s: %s", request.method, request.url, reply.error)
  end
  local status, headers = reply.status or 200, {}
  for name, value in pairs(reply.headers or {}) do
    headers[name:lower()] = tostring(value)
  end
  local body = reply.body or reply.json ~= nil and json.encode(reply.json) or ""
  if request.stream and status // 100 == 2 then
    request.stream(body)
    body = ""
  end
  local location = status // 100 == 3 and headers.location or nil
  return { status = status, headers = headers, body = body, location = location }
end

local function nothing() end

---Takes the place of ccm.process.backend.
---@param argv string[]
---@param modes native.DescriptorMode[]
---@param folder string
---@return table process, integer pid, table streams
function Script:spawn(argv, modes, _, folder)
  local call = { time = tasks.now(), argv = argv, cwd = folder }
  local result = self:answer({ table.concat(argv, " ") .. " " }, call)
  local ends = tasks.elapsed() + require("ccm.duration").seconds(result.delay or 0)
  local function wait()
    tasks.sleep(ends - tasks.elapsed())
    return result.code or 0
  end
  local function stream(content)
    local function read()
      wait()
      local piece = content ~= "" and content or nil
      content = ""
      return piece
    end
    local function write(self, bytes)
      call.input = (call.input or "") .. bytes
      return self
    end
    return { read = read, write = write, close = nothing }
  end
  local out = result.stdout or result.json ~= nil and json.encode(result.json) or ""
  local contents =
    { "", out .. (modes[3] == "stdout" and result.stderr or ""), result.stderr or "" }
  local streams = {}
  for i = 1, 3 do
    streams[i - 1] = modes[i] == "pipe" and stream(contents[i]) or nil
  end
  return { wait = wait, close = nothing }, 0, streams
end

---@return ccm.Script
return function()
  return setmetatable({ rules = {}, calls = {} }, Script)
end
