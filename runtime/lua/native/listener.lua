---@meta native.listener
-- Types of runtime/relay/listener.c.

---@class native.Listener: native.Handle
---@field accept fun(self: native.Listener): native.Stream

---@class native.listener
---@field listen fun(path: string): native.Listener?, string?, string?
local listener
return listener
