---@meta native.supervisor
-- Types of runtime/relay/supervisor.c.

---@class native.Supervisor: native.Handle
---@field start fun(self: native.Supervisor, name: string, body: function) replaces a task of that name
---@field stop fun(self: native.Supervisor, name: string)
---@field reap fun(self: native.Supervisor): string, native.Task waits for one that ends by itself

---@class native.supervisor
---@field new fun(): native.Supervisor
local supervisor
return supervisor
