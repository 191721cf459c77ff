---@meta native.process
-- Types of runtime/io/process.c.

---@alias native.DescriptorMode "ignore"|"inherit"|"stdout"|"pipe"|"socket"

---@class native.Process: native.Handle
---@field wait fun(self: native.Process): integer the exit code, or 128 plus the signal

local process = {}

---@param argv string[]
---@param descriptors native.DescriptorMode[] for 0, 1, 2 and 3
---@param environment? string[] NAME=value
---@param folder? string
---@param keep_running? boolean closing does not end it
---@return native.Process? process
---@return any pid or a message
---@return any streams by descriptor; or the error's name
function process.spawn(argv, descriptors, environment, folder, keep_running) end

return process
