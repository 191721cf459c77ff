-- The relay's parts, put together and started. ccm.relay.server gives it its socket.

local log = require "ccm.log"
local tasks = require "ccm.tasks"

---@class ccm.Relay
---@field book ccm.Book
---@field policy ccm.Policy
---@field supervision ccm.Supervision
---@field delivery ccm.Delivery
---@field changing ccm.Lock held while a watch is added, ended or removed
---@field report fun(problem: string) writes to the log

---Starts all that is in the book, as children of the calling task.
---@param book ccm.Book
---@return ccm.Relay
return function(book)
  local relay = { book = book, changing = tasks.lock() }
  function relay.report(problem)
    log("ccm: " .. problem)
    book:add_notice { text = require("ccm.mask").secrets(problem), fate = "logged" }
  end
  relay.policy = require("ccm.relay.overrides")(relay.report)
  relay.supervision = require("ccm.relay.supervision")(relay)
  relay.delivery = require("ccm.relay.delivery")(relay)

  tasks.spawn(book.keep_saved, book)
  tasks.spawn(relay.supervision.reap, relay.supervision)
  tasks.spawn(relay.delivery.reap, relay.delivery)
  for _, watch in pairs(book.watches) do
    if not watch.ended then
      relay.supervision:start(watch, true)
    end
  end
  for _, session in pairs(book.sessions) do
    relay.delivery:wake(session, false)
  end
  return relay
end
