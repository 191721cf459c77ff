---@meta native.store
-- Types of runtime/data/store.c.

---@class native.Database: native.Handle
---@field run fun(self: native.Database, sql: string, ...: any): table[]?, string?
---@field script fun(self: native.Database, sql: string): true?, string?

---@class native.store
---@field open fun(path: string): native.Database?, string?
local store
return store
