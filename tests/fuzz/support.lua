-- What the targets share: ways to turn an input into more than one string, and common properties.

local errors = require "ccm.errors"
local json = require "ccm.json"

local support = {}

support.JSON_WORDS = [[{ } [ ] : , " null true false [] {} 1e999 -0 0.5 9007199254740993
  -9223372036854775808 \u0000 \ud800 \udc00 \ud83d\ude00 \\ \" é 😀]]

---Calls `body`, and gives its results, or nil and an error of one of the `allowed` kinds. Any other
---error, such as indexing a nil, is a fault.
function support.attempt(allowed, body, ...)
  local results = table.pack(xpcall(body, errors.capture, ...))
  if results[1] then
    return table.unpack(results, 2, results.n)
  elseif not allowed:find(results[2].kind, 1, true) then
    error(("an error of kind %s: %s"):format(results[2].kind, results[2].message), 0)
  end
  return nil, results[2]
end

---Asserts that `line` is one line of JSON in UTF-8, and decodes it.
function support.json_line(line)
  assert(utf8.len(line), "it is not UTF-8")
  assert(not line:find("[\0-\31]"), "it holds a control character")
  return json.decode(line)
end

---A stream that gives `text` in pieces of `size` bytes.
function support.stream(text, size)
  local at = 1 - size
  return {
    read = function()
      at = at + size
      return at <= #text and text:sub(at, at + size - 1) or nil
    end,
  }
end

---The fields of `input`, between line feeds. A missing one is empty.
function support.fields(input, count)
  local fields = {}
  for field in (input .. ("\n"):rep(count)):gmatch("([^\n]*)\n") do
    fields[#fields + 1] = field
  end
  return table.unpack(fields, 1, count)
end

local ODD = { true, false, json.null, math.maxinteger, math.mininteger, math.huge, -math.huge, 0.1 }

---Any input as a table of Lua values. "{" and "}" nest, "KEY=" names the next value, and "," ends one.
---A value is a number if it looks like one, "!" and a letter is an odd one, and "*" repeats text.
function support.value(input)
  local open, key = { {} }, nil
  local function put(value)
    local holder = open[#open]
    holder[key or #holder + 1], key = value, nil
  end
  for text, mark in (input .. ","):gmatch("([^{}=,]*)([{}=,])") do
    local value = tonumber(text) or text:find("%*$") and text:sub(1, -2):rep(40) or text
    if text:find("^!.$") then
      value = ODD[text:byte(2) % #ODD + 1]
    end
    if mark == "=" then
      key = type(value) ~= "userdata" and value or text
    elseif mark == "{" and #open < 30 then
      local inner = {}
      put(inner)
      open[#open + 1] = inner
    elseif text ~= "" then
      put(value)
    end
    if mark == "}" and #open > 1 then
      open[#open] = nil
    end
  end
  return open[1]
end

support.VALUE_WORDS =
  '{ } = , *, !a !b !c !d !e !f 1.5 1e308 -0.0 9007199254740993 é 😀 " \\ \0 \255'

return support
