---@meta native.digest
-- Types of runtime/data/digest.c.

---@class native.digest
---@field hmac fun(key: string, message: string): string the 32 bytes of HMAC-SHA256
---@field base64 fun(bytes: string): string
---@field equal fun(one: string, other: string): boolean in a time that depends on length alone
local digest
return digest
