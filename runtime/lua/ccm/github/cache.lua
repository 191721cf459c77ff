-- The replies that conditional requests refer to, for the whole process. It forgets in generations:
-- when the young one is full or an hour old, whatever was last used before it is dropped.

local ccm = require "ccm"

---@class CachedReply
---@field moved? string where it was found, if that was after a redirect
---@field checked? integer when GitHub last vouched for it, on its clock
---@field etag? string
---@field value any
---@field size? integer

---@class Cache
---@field young table<string, CachedReply>
---@field old table<string, CachedReply>
---@field size integer of the young generation
---@field born number
local Cache = {}
Cache.__index = Cache

local GENERATION_BYTES, GENERATION_SECONDS = 16 << 20, 3600

---About how many bytes a value holds on to. Lua shares short strings.
---@param value any
---@return integer
local function size_of(value)
  if type(value) ~= "table" then
    return type(value) == "string" and #value > 40 and #value + 24 or 0
  end
  local size = 56
  for _, field in pairs(value) do
    size = size + 36 + size_of(field)
  end
  return size
end

---@return Cache
function Cache.new()
  return setmetatable({ young = {}, old = {}, size = 0, born = ccm.elapsed() }, Cache)
end

---@param key string
---@param reply CachedReply
function Cache:put(key, reply)
  reply.size = reply.size or size_of(reply)
  self.size = self.size + reply.size - (self.young[key] and self.young[key].size or 0)
  if self.size > GENERATION_BYTES or ccm.elapsed() - self.born > GENERATION_SECONDS then
    self.old, self.young, self.size, self.born = self.young, {}, reply.size, ccm.elapsed()
  end
  self.young[key], self.old[key] = reply, nil
end

---@param key string
---@return CachedReply?
function Cache:get(key)
  if self.old[key] then
    self:put(key, self.old[key])
  end
  return self.young[key]
end

---Drops the replies whose key contains `text`.
---@param text string
function Cache:forget(text)
  for _, generation in ipairs { self.young, self.old } do
    for key, reply in pairs(generation) do
      if key:find(text, 1, true) then
        self.size = self.size - (generation == self.young and reply.size or 0)
        generation[key] = nil
      end
    end
  end
end

return Cache
