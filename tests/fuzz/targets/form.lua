-- A webhook's body, as JSON or as a form, and the frame that is made of it.

local json = require "ccm.json"
local payload = require "ccm.hub.payload"
local rollup = require "hub.rollup"
local summarize = require "hub.summary"
local support = require "support"

local EVENTS = { "check_run", "status", "workflow_run", "pull_request", "issue_comment", "push" }

local function as_form(text)
  return "a=%&payload="
    .. text
      :gsub("[^%w ]", function(byte)
        return ("%%%02X"):format(byte:byte())
      end)
      :gsub(" ", "+")
    .. "&b=payload"
end

return {
  runs = 3000,
  longest = 500,
  seeds = {
    "payload=%7B%22zen%22%3A%22a+b%2B%22%7D",
    '{"repository":{"full_name":"a/b"},"check_run":{"name":"t","head_sha":"1","id":1,"status":'
      .. '"completed","app":{"slug":"a"},"check_suite":{"id":1},"pull_requests":[{"number":1}]}}',
    '{"repository":{"full_name":"a/b"},"sha":"1","context":"c","state":"error","comment":{"body":"b"}}',
  },
  words = support.JSON_WORDS .. [[ payload= & % %00 %2 + "pull_request": "workflow_run": "head":
    "user": "conclusion": "updated_at": "base": "repo":]],
  check = function(t, input)
    t.equal(payload.from_form(as_form(input)), input, "a form does not give back what was put in")
    local object, problem = payload.decode(input)
    assert((type(object) == "table") ~= (type(problem) == "string"), "it needs one of the two")
    for _, event in ipairs(object and EVENTS or {}) do
      local frame = { event = event }
      summarize(frame, object)
      rollup.report(frame, object)
      for field, value in pairs(support.json_line(json.encode(frame))) do
        local kind = field == "number" and "number" or field == "trusted" and "boolean" or "string"
        t.equal(type(value), kind, field)
      end
    end
  end,
}
