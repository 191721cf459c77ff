---@meta native.guard
-- Types of runtime/core/guard.c.

---@class native.guard
---@field limit fun(cpu_seconds: number, mebibytes: number) 0 stands for no limit
local guard
return guard
