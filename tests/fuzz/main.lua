-- Fuzzes one target, with the scripted network and the virtual clock of `ccm test`. run.js starts it.
--
-- A target returns `seeds` to start from, `words` to splice in, `runs` for a brief session, and
-- `check(t, input)`, which raises when a property does not hold. `prepare(t)` is called once.

local ccm = require "ccm"
local fuzz = assert(package.loadlib("", "luaopen_fuzz"))()
local test = require "ccm.test"

package.loaded.fuzz = fuzz
package.path = "tests/fuzz/?.lua;" .. package.path

local function dictionary(words)
  local lines = {}
  for word in words:gmatch("%S+") do
    lines[#lines + 1] = '"'
      .. word:gsub("%W", function(byte)
        return ("\\x%02x"):format(byte:byte())
      end)
      .. '"\n'
  end
  return table.concat(lines)
end

local function options_for(target, args)
  if args.input then
    return { args.input }
  end
  for i, seed in ipairs(target.seeds) do
    ccm.fs.write(("%s/seed-%d"):format(args.corpus, i), seed)
  end
  local words = os.getenv("TMPDIR") .. "/words"
  ccm.fs.write(words, dictionary(target.words))
  return {
    args.corpus,
    "-dict=" .. words,
    "-max_len=" .. (target.longest or 1024),
    args.seconds and "-max_total_time=" .. args.seconds or "-runs=" .. target.runs,
    args.seconds and "-seed=0" or "-seed=1",
  }
end

return ccm.monitor {
  args = { "name", "corpus", "failures", seconds = { value = "N" }, input = { value = "FILE" } },
  run = function(args)
    require("native.guard").limit(0, 0) -- libFuzzer has limits of its own
    local function body(t)
      local target = require("targets." .. args.name)
      local _ = target.prepare and target.prepare(t)
      local options = options_for(target, args)
      fuzz.cover()
      -- Lua keeps memory from one input to the next, so leaks are looked for once, at the end.
      local common = { "-timeout=60", "-detect_leaks=0", "-artifact_prefix=" .. args.failures }
      for input in fuzz.inputs("ccm", table.unpack(table.move(common, 1, 3, #options + 1, options))) do
        local ok, problem = xpcall(target.check, debug.traceback, t, input)
        if not ok then
          io.stderr:write(("FAULT %s\nINPUT %q\n"):format(problem, input))
          fuzz.fail()
        end
        for i = 1, math.max(#t.requests, #t.commands) do
          t.requests[i], t.commands[i] = nil, nil
        end
      end
    end
    error(test.execute({ body = body }, "tests/fuzz/main.lua"))
  end,
}
