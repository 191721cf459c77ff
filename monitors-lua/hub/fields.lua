-- Reads values out of a webhook's payload, which may have any shape.

local fields = {}

---Makes a function that follows a path such as "pull_request.head.sha". Digits index a list.
---@param path string
---@return fun(payload: any): any
function fields.reader(path)
  local steps = {}
  for step in path:gmatch("[^.]+") do
    steps[#steps + 1] = tonumber(step) or step
  end
  return function(value)
    for i = 1, #steps do
      if type(value) ~= "table" then
        return nil
      end
      value = value[steps[i]]
    end
    return value
  end
end

return fields
