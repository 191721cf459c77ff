---@meta native.loader
-- Types of runtime/core/loader.c.

---@class native.loader
---@field find fun(module: string): function? the body of a module inside the binary
---@field list fun(): string[] the names of the Lua modules inside the binary
local loader
return loader
