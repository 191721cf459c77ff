-- Times as text, to and from seconds since the epoch.

local time = {}

local MONTHS = "JanFebMarAprMayJunJulAugSepOctNovDec"
local ISO = "^(%d+)%-(%d%d)%-(%d%d)T(%d%d):(%d%d):(%d%d)[.%d]*(.*)"
local HTTP = "^%a+, (%d%d) (%a%a%a) (%d+) (%d%d):(%d%d):(%d%d) GMT"

-- os.time would apply the local time zone. Years start in March here, so leap days come last.
---@return integer
local function epoch(year, month, day, hour, minute, second)
  year, month = year + (month - 3) // 12, (month - 3) % 12
  local days = year * 365 + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 + day
  return (((days - 719469) * 24 + hour) * 60 + minute) * 60 + second
end

---A time in a JSON field, such as `2024-02-29T12:00:00Z`. Anything else gives nil.
---@param text any
---@return integer?
function time.iso(text)
  local year, month, day, hour, minute, second, zone = tostring(text):match(ISO)
  if not year then
    return nil
  end
  local sign, hours, minutes = zone:match "^([+-])(%d%d):?(%d%d)$"
  local offset = sign and (sign .. 60) * (hours * 60 + minutes) or 0
  return epoch(year, month, day, hour, minute, second) - offset
end

---A time in a header, such as `Thu, 29 Feb 2024 12:00:00 GMT`. Anything else gives nil.
---@param text any
---@return integer?
function time.http(text)
  local day, name, year, hour, minute, second = tostring(text):match(HTTP)
  local position = name and MONTHS:find(name, 1, true)
  return position and epoch(year, position // 3 + 1, day, hour, minute, second)
end

---A time as in `2024-02-29T12:00:00Z`.
---@param seconds number?
---@return string?
function time.format(seconds)
  return seconds and os.date("!%Y-%m-%dT%H:%M:%SZ", math.floor(seconds)) --[[@as string]]
end

return time
