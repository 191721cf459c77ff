---@meta native.clock
-- Types of runtime/core/clock.c.

---@class native.Handle
---@field close fun(self: native.Handle)

---@class native.clock
---@field now fun(): number seconds since 1970
---@field elapsed fun(): number seconds that never go back
---@field virtual fun(now: number) from here on, time stands still until every task waits, then skips
---@field hold fun(): native.Handle? while it is open, a virtual clock skips nothing
local clock
return clock
