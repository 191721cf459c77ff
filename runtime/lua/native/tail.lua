---@meta native.tail
-- Types of runtime/io/tail.c. A failure is nil, a message, and a name such as "ENOENT".

---@class native.File: native.Handle
---@field read fun(self: native.File, offset: integer, size: integer): string?, string?
---@field status fun(self: native.File): integer, integer, integer its size, its links and its inode
---@field descriptor fun(self: native.File): integer

---@class native.Watcher: native.Handle
---@field wait fun(self: native.Watcher): boolean true after a change, false once it is closed

---@class native.tail
---@field open fun(real_path: string): native.File?, string?, string? follows no link
---@field watch fun(path: string, only_names?: boolean): native.Watcher?, string?, string?
local tail
return tail
