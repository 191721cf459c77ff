---@meta native.regex
-- Types of runtime/data/regex.c, scan.c and scan_shape.c.

---@class native.Regex: native.Handle
---As string.find, or nil and the reason why the search was given up.
---@field find fun(self: native.Regex, text: string, from?: integer): integer?, any, ...
---@field items fun(self: native.Regex): table<integer, integer> each item's length by its position

---@class native.Scanner: native.Handle
---@field feed fun(self: native.Scanner, bytes: string)
---@field fill fun(self: native.Scanner, descriptor: integer, offset: integer): integer?, string?
---@field next fun(self: native.Scanner, every?: boolean): string|false|nil, integer?, integer?, boolean?
---@field earlier fun(self: native.Scanner): string?
---@field rest fun(self: native.Scanner): string

---@class native.regex
---@field compile fun(pattern: string, caseless: boolean?, seconds: number): native.Regex?, string?, integer?
---@field scanner fun(patterns: table, words: string[]): native.Scanner
---@field shape fun(text: string): integer
local regex
return regex
