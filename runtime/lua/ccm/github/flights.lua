-- Lets tasks that want the same thing at the same time do the work once. The first does it, in its
-- own task; if that is cancelled, one of those who waited takes over.

local task = require "native.task"

---@class Flight
---@field key string
---@field flights Flights
---@field departed? integer the count of landings when its question left, once it has
---@field landed? integer
---@field ok? boolean
---@field result? any
---@field done? any a condition, once someone waits
local Flight = {}
Flight.__index = Flight

---@class Flights
---@field active table<string, Flight>
---@field landings integer
local Flights = {}
Flights.__index = Flights

function Flight:__close()
  if self.flights.active[self.key] == self then
    self.flights.active[self.key] = nil
  end
  if self.done then
    self.done:notify()
  end
end

function Flight:depart()
  self.departed = self.departed or self.flights.landings
end

---Returns what the work returned, or raises what it raised.
---@return any
function Flight:outcome()
  return self.ok and self.result or error(self.result, 0)
end

---@return Flights
function Flights.new()
  return setmetatable({ active = {}, landings = 0 }, Flights)
end

---Gives the flight of `work(flight, ...)`, or of an equal call that is under way, once it has landed.
---A flight that departed before landing number `after` is not joined: a reader relies on each answer
---being at least as fresh as the one before.
---@param key string
---@param after integer
---@param work fun(flight: Flight, ...): any
---@return Flight
function Flights:share(key, after, work, ...)
  local other = self.active[key]
  while other and (other.departed or after) >= after do
    other.done = other.done or task.condition()
    other.done:wait()
    if other.landed then
      return other
    end
    other = self.active[key]
  end
  local flight <close> = setmetatable({ key = key, flights = self }, Flight)
  self.active[key] = flight
  flight.ok, flight.result = pcall(work, flight, ...)
  self.landings = self.landings + 1
  flight.landed = self.landings
  return flight
end

return Flights
