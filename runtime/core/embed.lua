-- Run by the build: compiles the Lua files named as arguments, and prints them as a C table.

---@param path string
---@return string module, string shown the name for `require`, and the one for tracebacks
local function names(path)
  local shown = path:gsub("^runtime/lua/", ""):gsub("^monitors%-lua/", "")
  local module = shown:gsub("%.lua$", ""):gsub("/init$", ""):gsub("/", ".")
  local is_monitor = not shown:find("/")
  return is_monitor and "monitors." .. module or module, shown
end

---@param module string
---@param source string
---@param shown string
local function print_entry(module, source, shown)
  local bytecode = string.dump(assert(load(source, "@" .. shown)))
  local escaped = bytecode:gsub("%W", function(byte)
    return ("\\%03o"):format(byte:byte())
  end)
  print(('  {"%s", "%s", %d},'):format(module, escaped, #bytecode))
end

local summaries = {} -- so that `ccm list` need not load every monitor

print('#include "core/core.h"\n\nconst ccm_embedded_module ccm_embedded_modules[] = {')
for _, path in ipairs(arg) do
  local module, shown = names(path)
  local file <close> = assert(io.open(path, "rb"))
  local source = file:read("a"):gsub("^#[^\n]*", "")
  print_entry(module, source, shown)
  if module:find("^monitors%.") then
    local summary = assert(source:match('\n  summary = (".-"),\n'), path .. " has no summary")
    summaries[#summaries + 1] = ("{ name = %q, summary = %s }"):format(
      module:match("%.(.*)"),
      summary
    )
  end
end
print_entry("built_ins", "return { " .. table.concat(summaries, ", ") .. " }", "built_ins")
print("  {0},\n};")
