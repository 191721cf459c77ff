-- Gets one session's notices to it. Only a receipt in its transcript counts as delivery.

local claude = require "ccm.claude"
local errors = require "ccm.errors"
local sessions = require "ccm.relay.sessions"
local system = require "native.system"
local tasks = require "ccm.tasks"

local DAY = 86400
local LOOK_EVERY = 15 -- for a session that is away, or a receipt that is long in coming
local RESUME_TIME = 30 -- for a resumed session to open its inbox
local ATTENDANT_TIME = 5 -- for a session's MCP server to connect
local SECOND_LOOK = 0.1 -- a client that is rewriting its file seems to have stopped
local MAX_OPEN_MESSAGES = 10

---@class ccm.Courier
---@field bell ccm.Bell
---@field has_news boolean a notice has come, or the session has shown itself
---@field package relay ccm.Relay
---@field package session ccm.RelaySession
---@field package next_try number on the elapsed clock, if the last try has failed
---@field package missed_since? number since when the MCP server has been expected
---@field package shuns_attendant? boolean the last message through it left no trace
local Courier = {}
Courier.__index = Courier

---@param marker string?
---@return fun(notice: ccm.RelayNotice): boolean
local function within(marker)
  return function(notice)
    return notice.marker == marker
  end
end

---@param time number?
---@return number seconds a clock that was set back makes it long ago
local function since(time)
  local age = tasks.now() - (time or -math.huge)
  return age < -1 and math.huge or age
end

---@private
---@param marker string? nil stands for the notices that are in no message
---@param fate ccm.NoticeFate
---@param detail? string
function Courier:mark(marker, fate, detail)
  self.relay.book:settle(self.session, within(marker), fate, detail)
end

---@private
function Courier:save()
  self.relay.book:save("sessions", self.session)
end

---@private
---@param marker string?
---@return ccm.RelayNotice[]
function Courier:notices(marker)
  local notices = {}
  for _, notice in ipairs(self.session.queue) do
    notices[#notices + 1] = notice.marker == marker and notice or nil
  end
  return notices
end

---Gives a message up, so that its notices can join others in a new one.
---@private
---@param message ccm.RelayMessage
function Courier:dissolve(message)
  self:mark(message.marker, "queued")
  for _, notice in ipairs(self:notices(message.marker)) do
    notice.marker = nil
    self.relay.book:save("notices", notice)
  end
end

---Reads the receipts, and keeps open only the messages that may still arrive.
---@private
---@param live table?
function Courier:review(live)
  local session, open = self.session, {}
  for _, message in ipairs(session.messages) do
    local is_there = live ~= nil and live.process == message.process
    local fate = claude.receipt(message.transcript, message.marker, message.cursor)
    if live and is_there and live.id ~= message.transcript and fate ~= "delivered" then
      message.transcript = live.id
      fate = claude.receipt(live.id, message.marker, message.cursor)
    end
    if fate == "delivered" then
      self:mark(message.marker, "delivered")
    elseif is_there and self:notices(message.marker)[1] then
      open[#open + 1] = message
    else
      self:dissolve(message)
    end
    if fate ~= message.fate then
      if fate == "delivered" or fate == "queued" then
        session.tries, self.shuns_attendant = 0, false
      end
      message.fate = fate --[[@as any]]
      self:mark(message.marker, fate == "held" and "held" or "accepted")
      self:save()
    end
  end
  if #open ~= #session.messages then
    session.messages = open
    self:save()
  end
end

---@private
---@param live table
---@return ccm.RelayMessage
function Courier:compose(live)
  local session = self.session
  session.numbered = session.numbered + 1
  local marker = ("%d (%08x)"):format(session.numbered, ("I4"):unpack(system.random(4)))
  for i, notice in ipairs(self:notices(nil)) do
    if i == 1 or i <= self.relay.policy.batch_size then
      notice.marker = marker
      self.relay.book:save("notices", notice)
    end
  end
  local message = { marker = marker, process = live.process, transcript = live.id }
  message.cursor = claude.cursor(live.id)
  table.insert(session.messages, message)
  self:save() -- with its notices: without it, they would never be sent after a crash
  return message
end

---@private
function Courier:count_try()
  self.session.tries = self.session.tries + 1
  self.next_try = tasks.elapsed() + self.relay.policy.retry_delay
  self:save()
end

---@private
---@param message ccm.RelayMessage
---@param live table
function Courier:send(message, live)
  local texts = {}
  for i, notice in ipairs(self:notices(message.marker)) do
    texts[i] = notice.text
  end
  local text = ("ccm message %s. %s"):format(message.marker, self.relay.policy.message(texts))
  local attendant = not self.shuns_attendant and self.relay.delivery.attendants[live.socket]
  self.shuns_attendant = attendant and message.sent and not message.fate or false
  self.session.attended = attendant and true or self.session.attended
  message.sent = tasks.now()
  self:count_try()
  self:mark(message.marker, message.fate and "held" or "sent")
  self.relay.book:flush() -- after a crash, the receipt must be looked for before anything is resent
  local ok, problem = pcall(attendant or claude.send, live.socket, text)
  if not ok then
    self:mark(message.marker, "queued", tostring(problem))
  end
end

---@private
---@return string? reason why the session is left stopped
function Courier:reason_to_wait()
  local session, recent = self.session, {}
  for _, time in ipairs(session.resumes) do
    recent[#recent + 1] = math.abs(tasks.now() - time) < DAY and time or nil
  end
  session.resumes = recent
  for _, notice in ipairs(session.queue) do
    if notice.resumes and self.relay.book.watches[notice.watch].resume then
      return #recent >= self.relay.policy.resumes_a_day and "it has been resumed too often today"
        or nil
    end
  end
  return "the session has stopped, and nothing here is reason to resume it"
end

---@private
function Courier:resume()
  local session = self.session
  for _, agent in ipairs(claude.agents()) do
    if agent.alive and (agent.id == session.current or agent.id == session.id) then
      error("the session runs, but its inbox cannot be found", 0) -- a resume would start a copy
    end
  end
  if sessions.locate(session, true) then
    return
  end
  assert(claude.project(session.current), "the session has no transcript to resume")
  table.insert(session.resumes, tasks.now())
  self:save()
  self.relay.book:flush()
  local ok, problem = pcall(claude.resume, session.current, session.cwd)
  if not ok then
    if errors.kind(problem) == "failed" then -- it was refused, so it is none of the day's resumes
      table.remove(session.resumes)
      self:save()
    end
    error(problem, 0)
  end
  local deadline = tasks.elapsed() + RESUME_TIME
  while not sessions.locate(session) do
    assert(tasks.elapsed() < deadline, "the session did not start after its resume")
    tasks.sleep(0.1)
  end
end

---@private
---@return number? wait
function Courier:reach_stopped()
  local reason, resumes = self:reason_to_wait(), self.session.resumes
  if reason then
    self:mark(nil, "waiting", reason)
    return nil
  elseif since(resumes[#resumes]) < self.relay.policy.retry_delay then
    return 1 -- it may still be starting
  end
  self:count_try()
  local ok, problem = pcall(self.resume, self)
  self:mark(nil, "queued", not ok and tostring(problem) or nil)
  return 0
end

---@private
---@return ccm.RelayMessage? message the one without any receipt but "held"
function Courier:unanswered()
  local last = self.session.messages[#self.session.messages]
  return last and last.fate ~= "queued" and last or nil
end

---A message that does not come through the session's MCP server may be held, so that gets some time
---to connect: after the relay's start, or the session's.
---@private
---@param live ccm.LiveSession
---@return boolean
function Courier:awaits_attendant(live)
  if not self.session.attended or self.relay.delivery.attendants[live.socket] then
    self.missed_since = nil
    return false
  end
  self.missed_since = self.missed_since or tasks.elapsed()
  if tasks.elapsed() - self.missed_since >= ATTENDANT_TIME then
    self.session.attended, self.missed_since = nil, nil
  end
  return self.missed_since ~= nil
end

---Does what is due.
---@private
---@return number? wait until there may be more to do; nil for the usual look
function Courier:step()
  local session, policy = self.session, self.relay.policy
  local live = sessions.locate(session)
  if not live and session.messages[1] then
    tasks.sleep(SECOND_LOOK)
    live = sessions.locate(session)
  end
  sessions.follow(self.relay.book, session, live)
  self:review(live)

  local message, last = self:unanswered(), session.messages[#session.messages]
  local soon = last and math.min(math.max(since(last.sent) / 4, 0.05), LOOK_EVERY) -- receipts come early
  if session.tries > 0 and tasks.elapsed() < self.next_try then
    return math.min(soon or LOOK_EVERY, self.next_try - tasks.elapsed())
  elseif
    message
    and since(message.sent) < (message.fate and policy.hold_delay or policy.retry_delay) - 0.01
  then
    return soon -- its dialog is open, or an earlier relay sent it
  elseif session.tries > policy.retries then
    if not self.has_news then
      self:mark(
        message and message.marker,
        "parked",
        ("no receipt after %d tries"):format(session.tries)
      )
      return nil
    end
    session.tries = 0
    if message then
      self:dissolve(table.remove(session.messages))
      message = nil
    end
  end
  self.has_news = false

  if not message and (not self:notices(nil)[1] or #session.messages >= MAX_OPEN_MESSAGES) then
    return soon
  elseif not live then
    return self:reach_stopped()
  end
  if self:awaits_attendant(live) then
    return 0.05
  end
  self:send(message or self:compose(live), live)
  return 0.05
end

---@param session ccm.RelaySession
---@return boolean
function Courier:serves(session)
  return self.session == session
end

---Works until the session has nothing pending.
function Courier:run()
  local news = true
  while self.session.queue[1] or self.session.messages[1] do
    if news then
      tasks.sleep(self.relay.policy.batch_window)
      self.bell:wait(0) -- rings during the window are answered by this step
    end
    local wait = self:step() or LOOK_EVERY - tasks.elapsed() % LOOK_EVERY
    self.relay.delivery.progress:notify()
    news = self.bell:wait(wait)
  end
end

---@param relay ccm.Relay
---@param session ccm.RelaySession
---@return ccm.Courier
return function(relay, session)
  local fields =
    { relay = relay, session = session, bell = tasks.bell(), next_try = 0, has_news = false }
  return setmetatable(fields, Courier)
end
