-- `ccm test`: finds test files and runs their cases.

local args = require "ccm.args"
local errors = require "ccm.errors"
local fs = require "ccm.fs"
local guard = require "native.guard"
local monitor = require "ccm.monitor"
local test = require "ccm.test"

local COMMAND = {
  name = "test",
  summary = "Run the tests of monitors, on a virtual clock and against scripted replies",
  args = { "paths...", only = { value = "TEXT", help = "run the tests whose name contains this" } },
  details = "A path is a test file, or a folder in which to find *_test.lua files.\n",
}

---@param path string
---@param found string[]
local function find_tests(path, found)
  for _, name in ipairs(fs.list(path)) do
    local inner = path .. "/" .. name
    local info = fs.stat(inner, true)
    if name:find("_test%.lua$") then
      found[#found + 1] = inner
    elseif info and info.type == "folder" and not name:find("^%.") and name ~= "node_modules" then
      find_tests(inner, found)
    end
  end
end

---@param argv string[]
---@return integer code
return function(argv)
  local values, files = args.parse(COMMAND, argv), {}
  for _, path in ipairs(values.paths[1] and values.paths or { "." }) do
    local info = fs.stat(path) or args.refuse(COMMAND, "there is no file or folder %s", path)
    if info and info.type == "folder" then
      find_tests(path, files)
    else
      files[#files + 1] = path
    end
  end

  local passed, failed = 0, 0
  ---@param name string
  ---@param problem ccm.Error?
  local function record(name, problem)
    if problem then
      failed = failed + 1
      io.stdout:write("FAIL ", name, "\n  ", problem.message, "\n")
    else
      passed = passed + 1
      io.stdout:write("ok   ", name, "\n")
    end
    io.stdout:flush()
  end

  for _, path in ipairs(files) do
    test.cases = {}
    local ok, problem = xpcall(function()
      assert(loadfile(path, "t"))()
    end, errors.capture)
    if not ok then
      record(path, problem)
    end
    for _, case in ipairs(test.cases) do
      if case.name:find(values.only or "", 1, true) then
        guard.limit(3 * monitor.DEFAULT_CPU_LIMIT, 4 * monitor.DEFAULT_MEMORY_LIMIT)
        record(select(2, fs.split(path)) .. ": " .. case.name, test.execute(case, path))
      end
    end
  end
  if passed + failed == 0 then
    errors.raise("failed", "found no tests; `ccm new NAME` writes a monitor and its test")
  end
  io.stdout:write(("%d passed, %d failed\n"):format(passed, failed))
  return failed == 0 and 0 or 1
end
