-- The hub's log of frames, in SQLite: append, read since, subscribe. Writers share commits, and
-- nobody hears of a frame before it is on disk.

local Deliveries = require "ccm.hub.deliveries"
local errors = require "ccm.errors"
local json = require "ccm.json"
local native = require "native.task"
local tasks = require "ccm.tasks"

local PRUNED_AT_ONCE = 1000

---@class hub.Entry
---@field channel string
---@field frame hub.Frame
---@field text string
---@field delivered integer how many subscribers got it live

---Returns whether it passed the entry on. It may not wait.
---@alias hub.Listener fun(entry: hub.Entry): boolean

---@class hub.Log
---@field epoch string tells this log from one that took its place
---@field private store ccm.Store
---@field private deliveries hub.Deliveries
---@field private heads table<string, integer> the last `seq` of each channel that has been used
---@field private listeners table<string, table<hub.Listener, true>>
---@field private appended hub.Entry[] in the open transaction
---@field private waiting table[] the writes for the next one
---@field private committed native.Condition
---@field private wanted ccm.Bell
local Log = {}
Log.__index = Log

---@param store ccm.Store
---@return hub.Log
function Log.new(store)
  return setmetatable({
    store = store,
    epoch = store:run("SELECT epoch FROM hub")[1].epoch,
    deliveries = Deliveries.new(store),
    heads = {},
    listeners = {},
    appended = {},
    waiting = {},
    committed = native.condition(),
    wanted = tasks.bell(),
  }, Log)
end

---The last `seq` that is no longer kept.
---@param channel string
---@return integer
function Log:pruned(channel)
  local row = self.store:run("SELECT pruned FROM channels WHERE name = ?", channel)[1]
  return row and row.pruned or 0
end

---The last `seq`, or 0.
---@param channel string
---@return integer
function Log:head(channel)
  if not self.heads[channel] then
    local row = self.store:run("SELECT max(seq) AS seq FROM frames WHERE channel = ?", channel)[1]
    self.heads[channel] = row.seq or self:pruned(channel)
  end
  return self.heads[channel]
end

---@param channel string
---@param since integer
---@param limit integer
---@return { seq: integer, text: string }[]
function Log:read(channel, since, limit)
  local sql = "SELECT seq, text FROM frames WHERE channel = ? AND seq > ? ORDER BY seq LIMIT ?"
  return self.store:run(sql, channel, since, limit)
end

---The `seq` of a delivery that is in the log.
---@param channel string
---@param delivery string?
---@return integer?
function Log:find(channel, delivery)
  return delivery and self.deliveries:find(channel, delivery)
end

---Gives the frame its `seq`. For use inside `write`.
---@param channel string
---@param frame hub.Frame
---@return hub.Entry
function Log:append(channel, frame)
  frame.seq = self:head(channel) + 1
  if frame.seq == 1 then
    self.store:run("INSERT INTO channels VALUES (?, 0, 0)", channel)
  end
  local entry = { channel = channel, frame = frame, text = json.encode(frame), delivered = 0 }
  local sql = "INSERT INTO frames VALUES (?, ?, ?, ?, ?)"
  self.store:run(sql, channel, frame.seq, tasks.now(), frame.delivery, entry.text)
  if frame.delivery then
    self.deliveries:add(channel, frame.delivery, frame.seq)
  end
  self.heads[channel] = frame.seq
  table.insert(self.appended, entry)
  return entry
end

---Runs `body`, which may not wait, in the next transaction. Returns its result once that is on disk.
---@param body function
---@return any
function Log:write(body)
  local write = { body = body }
  table.insert(self.waiting, write)
  self.wanted:ring()
  self.committed:wait()
  if write.problem then
    errors.raise("transient", "%s", write.problem)
  end
  return write.result
end

---Has `listener` called with each new entry of a channel, until the result is closed.
---@param channel string
---@param listener hub.Listener
---@return table
function Log:subscribe(channel, listener)
  local listeners = self.listeners[channel] or {}
  self.listeners[channel], listeners[listener] = listeners, true
  return tasks.defer(function()
    listeners[listener] = nil
    self.listeners[channel] = next(listeners) and listeners or nil
  end)
end

local NOBODY = {}

---@private
---@param writes table[]
function Log:commit(writes)
  local ok, problem = pcall(self.store.transaction, self.store, function()
    for _, write in ipairs(writes) do
      write.result = write.body()
    end
  end)
  if not ok then
    self.heads, self.appended, self.deliveries = {}, {}, Deliveries.new(self.store)
    for _, write in ipairs(writes) do
      write.problem = problem
    end
  end
  for _, entry in ipairs(self.appended) do
    for listener in pairs(self.listeners[entry.channel] or NOBODY) do
      entry.delivered = entry.delivered + (listener(entry) and 1 or 0)
    end
  end
  self.appended = {}
end

---Commits writes for ever. Requests that come in during one commit make up the next.
function Log:run()
  while self.wanted:wait() do
    local writes = self.waiting
    self.waiting = {}
    self:commit(writes)
    self.committed:notify()
  end
end

---Drops some of a channel's frames from before `time`, and returns whether there may be more.
---@private
---@param channel string
---@param time number
---@return boolean
function Log:prune_some(channel, time)
  local sql = "SELECT seq, time FROM frames WHERE channel = ? ORDER BY seq LIMIT ?"
  local rows, count = self.store:run(sql, channel, PRUNED_AT_ONCE), 0
  while rows[count + 1] and rows[count + 1].time < time do
    count = count + 1
  end
  if count > 0 then
    self.deliveries:forget(channel, rows[count].seq)
    self.store:run("DELETE FROM frames WHERE channel = ? AND seq <= ?", channel, rows[count].seq)
    self.store:run("UPDATE channels SET pruned = ?2 WHERE name = ?1", channel, rows[count].seq)
  end
  return count == PRUNED_AT_ONCE
end

---Drops the frames from before `time`, in steps between which webhooks are served.
---@param time number
function Log:prune(time)
  for _, channel in ipairs(self.store:run("SELECT name FROM channels")) do
    repeat
      local has_more = self:write(function()
        return self:prune_some(channel.name, time)
      end)
    until not has_more
  end
end

return Log
