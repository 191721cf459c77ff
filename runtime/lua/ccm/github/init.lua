-- ccm.github: GitHub's REST API for monitors.

local Client = require "ccm.github.client"
local target = require "ccm.github.target"

local github = { connect = Client.new, pull = target.resolve }

---Makes a name, such as a branch's, safe in a URL's path or query. Slashes stay.
---@param text string
---@return string
function github.escape(text)
  return (
    text:gsub("[^%w/._~-]", function(character)
      return ("%%%02X"):format(character:byte())
    end)
  )
end

return github
