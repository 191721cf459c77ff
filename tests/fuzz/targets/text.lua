-- Outside text on its way to being shown: cleaning, cutting and masking.

local mask = require "ccm.mask"
local support = require "support"
local text = require "ccm.text"

local TOKEN = "ghp_" .. ("Zq7"):rep(12)

return {
  runs = 10000,
  longest = 300,
  seeds = {
    '\27[31mFAIL\27[0m password="a b"\n https://u:p@h/ Authorization: Bearer a \27]0;t\7',
  },
  words = '\27 \27[ \27] \7 token= --secret cookie: :// @ " é 😀 \255',
  check = function(t, input)
    local clean = text.clean(input)
    assert(utf8.len(clean) and not clean:find("[\0-\8\11-\31\127]"), "it is not clean")
    t.equal(text.clean(clean), clean)
    assert((text.repair(input) == input) == (utf8.len(input) ~= nil), "Lua disagrees on UTF-8")
    assert(utf8.len(text.cut(input, 5)) <= 6, "the cut is too long")
    local before, after = support.fields(input, 2)
    local masked = mask.secrets(("%s %s %s"):format(before, TOKEN, after))
    assert(not masked:find(TOKEN, 1, true), "a token is shown")
  end,
}
