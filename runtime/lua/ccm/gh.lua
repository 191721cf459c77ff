-- Runs GitHub's command-line tool.

local process = require "ccm.process"

-- Whatever the user's shell sets, gh must not ask, colour, page or look for updates.
local PLAIN = {
  GH_PROMPT_DISABLED = "1",
  GH_NO_UPDATE_NOTIFIER = "1",
  GH_FORCE_TTY = false,
  CLICOLOR_FORCE = false,
  NO_COLOR = "1",
}

---Runs gh with these arguments, for at most a minute unless `options` says otherwise.
---@param arguments (string|number)[]
---@param options? ccm.RunOptions
---@return ccm.ProcessResult
return function(arguments, options)
  if type(arguments) ~= "table" then
    error('ccm.gh takes a list of arguments, as in ccm.gh { "pr", "view" }', 0)
  end
  options = options or {}
  local env = {}
  for _, variables in ipairs { PLAIN, options.env } do
    for name, value in pairs(variables) do
      env[name] = value
    end
  end
  return process.run(
    table.move(arguments, 1, #arguments, 2, { "gh" }),
    { cwd = options.cwd, env = env, input = options.input, timeout = options.timeout or 60 }
  )
end
