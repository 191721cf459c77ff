-- Works out plain words of which every match of a pattern must hold one, in some letter case.
-- PCRE2 splits the pattern into items. An item that is not understood here promises nothing.

-- These change what other items mean, or end a match early.
local OBSCURE = { "\\[QE]", "%(%*", "%(%?[#(C]", "%(%?[%a^-]*x" }
local PLAIN_GROUPS = { "^%($", "^%(%?[>|]$", "^%(%?[%a^-]*:$", "^%(%?P?<[%w_]+>$" }

---@param subject string
---@param patterns string[]
---@return boolean
local function finds_any(subject, patterns)
  for _, pattern in ipairs(patterns) do
    if subject:find(pattern) then
      return true
    end
  end
  return false
end

---@param words string[]?
---@return number
local function shortest(words)
  local length = words and math.huge or 0
  for _, word in ipairs(words or {}) do
    length = math.min(length, #word)
  end
  return length
end

---Reads alternatives, up to the end of their group.
---@param next_item fun(): string?
---@return string[]? words, string? closer
local function alternatives(next_item)
  local all, best, run = {}, nil, "" ---@type string[]?, string[]?, string
  local function offer(words)
    best = shortest(words) > shortest(best) and words or best
  end
  while true do
    local item = next_item()
    local byte, repeated = (item or ""):match("^\\(%p)(%+?)$")
    if not byte then
      byte, repeated = (item or ""):match("^([^%c\128-\255.^$|()[\\])(%+?)$")
    end
    run = run .. (byte or "")
    if not byte or repeated == "+" then
      offer { run }
      run = ""
    end
    if not item or item:find("^[|)]") then
      all = all and best and table.move(best, 1, #best, #all + 1, all)
      best = nil
      if item ~= "|" then
        return all, item
      end
    elseif item:find("^%([^)]*$") then
      local inner, closer = alternatives(next_item)
      offer(finds_any(item, PLAIN_GROUPS) and (closer == ")" or closer == ")+") and inner or nil)
    end
  end
end

---@param regex ccm.Regex
---@return string[]? words nil if a match need hold none
return function(regex)
  local pattern, at = regex.pattern, 1
  if finds_any(pattern, OBSCURE) then
    return nil
  end
  local lengths = regex.compiled:items()
  local words = alternatives(function()
    local start, length = at, lengths[at] or 0
    at = at + length
    return length > 0 and pattern:sub(start, at - 1) or nil
  end)
  return at > #pattern and words or nil
end
