-- A webhook's body: JSON, or a form with the JSON in its field `payload`.

local json = require "ccm.json"

local payload = {}

local BYTES = setmetatable({}, {
  __index = function(known, digits)
    known[digits] = string.char(tonumber(digits, 16))
    return known[digits]
  end,
})

---The field `payload` of a form, or nil if there is none. A `%` that starts no escape stays.
---@param form string
---@return string?
function payload.from_form(form)
  local value = form:match("^payload=([^&]*)") or form:match("&payload=([^&]*)")
  return value and (value:gsub("%+", " "):gsub("%%(%x%x)", BYTES))
end

---Goes by the body and not by its declared type, which the signature does not cover.
---@param body string
---@return table? object
---@return string? problem
function payload.decode(body)
  local text = not body:find("^%s*{") and payload.from_form(body) or body
  if not text:find("^%s*{") then
    return nil, "the body must be a JSON object, or a form with one in `payload`"
  end
  local ok, value = pcall(json.decode, text)
  if not ok then
    return nil, tostring(value)
  end
  return value
end

return payload
