---@meta native.stream
-- Types of runtime/io/stream.c. A failure is nil, a message, and a name such as "ENOENT".

---@class native.Stream: native.Handle
---@field read fun(self: native.Stream): string?, string?, string? what has arrived; nil at the end
---@field write fun(self: native.Stream, bytes: string): native.Stream?, string?, string?

---@class native.stream
---@field connect fun(path: string): native.Stream?, string?, string?
---@field open fun(descriptor: integer): native.Stream?, string?, string?
local stream
return stream
