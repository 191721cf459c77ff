-- Who may have a token for a channel: GitHub is asked, and not too often.

local http = require "ccm.http"
local protocol = require "ccm.hub.protocol"
local tasks = require "ccm.tasks"

local WINDOW = 60
local EACH_ADDRESS, ALL_ADDRESSES = 30, 300

local access = {}

---Counts requests by the minute. The function gives the seconds to wait, or nil to go ahead.
---@return fun(address: string): integer?
function access.limiter()
  local ends, total, counts = -math.huge, 0, {}
  return function(address)
    local now = tasks.elapsed()
    if now >= ends then
      ends, total, counts = now + WINDOW, 0, {}
    end
    if total >= ALL_ADDRESSES or (counts[address] or 0) >= EACH_ADDRESS then
      return math.ceil(ends - now)
    end
    total, counts[address] = total + 1, (counts[address] or 0) + 1
  end
end

---Whether a GitHub token may push to the channel's repository, or is of an active member of its
---organization. Reading is not enough: anybody can read a public repository, but not its alerts.
---@param api string
---@param channel string
---@param token string
---@return boolean? allowed nil if GitHub gave no answer
function access.allows(api, channel, token)
  local subject = protocol.subject(channel)
  local is_repo = subject:find("^repos/")
  local ok, reply = pcall(http.get, api .. (is_repo and "/" or "/user/memberships/") .. subject, {
    headers = { accept = "application/vnd.github+json", authorization = "Bearer " .. token },
    timeout = 10,
    limit = 1 << 20,
  })
  if not ok or reply.status >= 500 or reply.status == 429 then
    return nil
  elseif reply.status ~= 200 then
    return false
  end
  local is_read, allowed = pcall(function()
    local body = reply:json()
    return is_repo and (body.permissions or {}).push == true
      or not is_repo and body.state == "active"
  end)
  if is_read then
    return allowed
  end
end

return access
