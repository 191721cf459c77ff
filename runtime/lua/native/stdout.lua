---@meta native.stdout
-- Types of runtime/io/stdout.c.

---@class native.stdout
---@field write fun(bytes: string): true?, string?, string?
---@field exit_on_hangup fun()
local stdout
return stdout
