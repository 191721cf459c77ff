-- The MCP server's part in delivery. As the session's own child it may write to the inbox in every
-- permission mode, so it stays connected to the relay and passes the relay's messages on.

local errors = require "ccm.errors"
local sessions = require "ccm.claude.sessions"
local tasks = require "ccm.tasks"

local RECONNECT_INTERVAL = "1s"

local session = {}

---The session that started this process, under the id that it has now: /clear changes that.
---@return { id: string, socket?: string, cwd?: string }
function session.current()
  local caller = sessions.caller()
  if not caller then
    errors.raise("failed", "no Claude Code session started this server; use `ccm relay add`")
  end
  ---@cast caller -?
  for _, live in ipairs(caller.socket and sessions.live() or {}) do
    if live.socket == caller.socket then
      return live
    end
  end
  return caller
end

---Attends the relay whenever one runs, for as long as the calling task lives. It prints nothing.
function session.attend()
  local caller = sessions.caller()
  local inbox = caller and caller.socket
  if not inbox then
    return
  end
  local function deliver(text)
    -- The relay finds no receipt for a message that failed here, and sends it again.
    pcall(require("ccm.claude").send, inbox, text, sessions.caller_token())
  end
  pcall(function()
    local client = require "ccm.relay.client"
    if client.has_watches() then
      client.call({ op = "status" }, { start = true })
    end
  end)
  while true do
    pcall(function()
      require("ccm.relay.client").attend(session.current().id, inbox, deliver)
    end)
    tasks.sleep(RECONNECT_INTERVAL)
  end
end

return session
