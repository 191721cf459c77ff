-- JSON decoding, with the slower ways that it takes for long integers and lone surrogates.

local json = require "ccm.json"
local support = require "support"

local NEIGHBOURS = { ["9007199254740993"] = 9007199254740993, ['"\\ud800"'] = "\u{FFFD}" }

return {
  runs = 20000,
  seeds = {
    '{"a":[1,-2.5e3,null,true],"b":{"c":"\\u00e9\\n"},"id":12345678901234567}',
    '"\\udc00"',
    '""\0 more',
  },
  words = support.JSON_WORDS,
  check = function(t, input)
    local value, problem = support.attempt("transient", json.decode, input)
    if problem then
      return assert(utf8.len(problem.message), "the message is not UTF-8")
    end
    local once = json.encode(support.json_line(json.encode(value)))
    t.equal(json.encode(json.decode(once)), once, "a round trip changes it")

    if
      value ~= nil
      and utf8.len(input)
      and not input:find("^\u{FEFF}")
      and select(2, input:gsub("[%[{]", "")) < 100
    then
      for text, expected in pairs(NEIGHBOURS) do
        local pair = json.decode(("[%s,%s]"):format(text, input))
        t.equal(pair, { expected, value }, "its neighbour changes it")
      end
    end
  end,
}
