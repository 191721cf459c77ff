-- Where ccm keeps things.

local errors = require "ccm.errors"
local system = require "native.system"

local paths = {}

---@return string
function paths.home()
  local home, problem = system.home()
  return home or errors.raise("failed", "no home folder (%s); set HOME", problem) --[[@as string]]
end

---`path` with the home folder in place of a leading `~`.
---@param path string
---@return string
function paths.expand(path)
  return path:find("^~") and paths.home() .. path:sub(2) or path
end

---A folder of the XDG specification, which says to ignore a relative one.
---@param variable string
---@param default string under the home folder
---@return string
function paths.xdg(variable, default)
  local folder = os.getenv(variable)
  return folder and folder:find("^/") and folder or paths.home() .. "/" .. default
end

---@param name? string
---@return string
function paths.state(name)
  return paths.xdg("XDG_STATE_HOME", ".local/state") .. "/ccm" .. (name and "/" .. name or "")
end

---@param name? string
---@return string
function paths.config(name)
  return paths.xdg("XDG_CONFIG_HOME", ".config") .. "/ccm" .. (name and "/" .. name or "")
end

return paths
