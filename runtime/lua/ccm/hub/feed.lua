-- One subscriber of the hub. It is sent frames live while it keeps up. Otherwise nothing queues for
-- it: it has a cursor, and catches up from the log.

local json = require "ccm.json"
local protocol = require "ccm.hub.protocol"
local tasks = require "ccm.tasks"

local ROWS_AT_ONCE = 500
local REPLAY_BYTES = 128 << 10
local PROGRESS_EVERY = 3600

---@class hub.Subscription
---@field channel string
---@field expires number
---@field wants? fun(frame: hub.Frame): boolean
---@field since? integer
---@field epoch? string of the log that `since` counts in
---@field progress? boolean it wants to hear how far the filter has skipped

---@class hub.Feed
---@field package log hub.Log
---@field package socket native.Socket
---@field package subscription hub.Subscription
---@field package cursor integer all up to here has been sent or skipped
local Feed = {}
Feed.__index = Feed

---Waits for news from the socket, and closes it when the token expires.
---@package
---@param seconds number
---@return native.SocketNews
function Feed:wait(seconds)
  local left = self.subscription.expires - tasks.now()
  if left <= 0 then
    self.socket:expel("the token has expired")
    return "closed"
  end
  return (self.socket:wait(math.min(seconds, left)))
end

---@package
---@param text string
---@return boolean is_open
function Feed:send(text)
  local news = self.socket:send(text) and "drained"
  while news ~= "drained" and news ~= "closed" do
    news = self:wait(math.huge)
  end
  return news == "drained"
end

---A frame about the stream itself.
---@package
---@param action string
---@param seq integer?
---@return hub.Frame
function Feed:notice(action, seq)
  local frame = protocol.frame("relay", tasks.now())
  frame.action, frame.seq, frame.epoch = action, seq, self.log.epoch
  return frame
end

---@package
---@param reason "expired"|"reset"
---@return boolean is_open
function Feed:skip_gap(reason)
  self.cursor = self.log:pruned(self.subscription.channel)
  local gap = self:notice("gap", self.cursor)
  gap.reason = reason
  return self:send(json.encode(gap))
end

---Sends the next stretch of the log.
---@package
---@return boolean is_open
function Feed:replay()
  local texts, size, wants = {}, 0, self.subscription.wants
  for _, row in ipairs(self.log:read(self.subscription.channel, self.cursor, ROWS_AT_ONCE)) do
    if not wants or wants(json.decode(row.text)) then
      texts[#texts + 1], size = row.text, size + #row.text
    end
    self.cursor = row.seq
    if size > REPLAY_BYTES then
      break
    end
  end
  local opening = json.encode(self:notice("replay")):sub(1, -2)
  return size == 0 or self:send(('%s,"events":[%s]}'):format(opening, table.concat(texts, ",")))
end

---Returns with the cursor at the head of the log.
---@package
---@return boolean is_open
function Feed:catch_up()
  local channel, is_open = self.subscription.channel, true
  while is_open and self.cursor < self.log:head(channel) do
    if self.cursor < self.log:pruned(channel) then
      is_open = self:skip_gap("expired")
    else
      is_open = self:replay()
      is_open = is_open and (self.cursor == self.log:head(channel) or self:wait(0) ~= "closed")
    end
  end
  return is_open
end

---@package
---@return boolean is_open
function Feed:announce()
  return self:send(json.encode(self:notice("connected", self.cursor)))
end

---Serves a subscriber until its connection ends.
---@param log hub.Log
---@param socket native.Socket
---@param subscription hub.Subscription
return function(log, socket, subscription)
  local head, wants = log:head(subscription.channel), subscription.wants
  local self = setmetatable({ log = log, socket = socket, subscription = subscription }, Feed)
  self.cursor = subscription.since or head
  local is_foreign = subscription.since and (subscription.epoch or log.epoch) ~= log.epoch
  if (is_foreign or self.cursor > head) and not self:skip_gap("reset") then
    return
  end

  local is_live = false
  local _ <close> = log:subscribe(subscription.channel, function(entry)
    if not is_live then
      return false
    end
    self.cursor = entry.frame.seq
    if wants and not wants(entry.frame) then
      return false
    end
    is_live = socket:send(entry.text)
    return true
  end)

  local is_open = self:catch_up() and self:announce()
  while is_open and self:catch_up() do
    is_live = true
    local news = self:wait(PROGRESS_EVERY)
    while not is_live and news ~= "drained" and news ~= "closed" do
      news = self:wait(math.huge)
    end
    is_live = false
    is_open = news ~= "closed"
      and (news ~= "timeout" or not subscription.progress or self:announce())
  end
end
