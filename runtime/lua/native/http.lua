---@meta native.http
-- Types of runtime/net/http.c.

---@class native.TransferOptions
---@field url string
---@field method string
---@field headers string[] whole lines
---@field body? string
---@field timeout number
---@field limit integer on the bytes that have arrived and have not been read
---@field streaming? boolean whether `read` gives pieces, or the whole body
---@field ca_file? string
---@field ca_folder? string

---@alias native.TransferFailure "too_large"|"bad_url"|"unreachable"|"broken"

---@class native.Transfer: native.Handle
---@field read fun(self: native.Transfer): string?, string?, native.TransferFailure?
---@field head fun(self: native.Transfer): integer, table<string, string>, string? and where it redirects

---@class native.http
---@field default_ca_folder? string
---@field start fun(options: native.TransferOptions): native.Transfer
---@field origin fun(url: string): string?, string?, string? scheme, host and port
local http
return http
