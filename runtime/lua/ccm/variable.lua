-- Environment variables, of which an empty one counts as not set.

---@param name string
---@return string?
return function(name)
  local value = os.getenv(name)
  return value ~= "" and value or nil
end
