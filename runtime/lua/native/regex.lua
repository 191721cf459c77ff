---@meta native.regex
-- Types of runtime/data/regex.c.

---@class native.Regex: native.Handle
---As string.find, or nil and the reason why the search was given up.
---@field find fun(self: native.Regex, text: string, from?: integer): integer?, any, ...

---@class native.regex
---@field compile fun(pattern: string, ignore_case: boolean?, seconds: number): native.Regex?, string?, integer?
local regex
return regex
