-- What all watches of a process share for one host: the token, the rate limits, the cache and the
-- requests in flight. Every request to GitHub leaves from here.

local Cache = require "ccm.github.cache"
local Flights = require "ccm.github.flights"
local Limits = require "ccm.github.limits"
local ccm = require "ccm"
local errors = require "ccm.errors"
local hosts = require "ccm.github.hosts"

---@class Account
---@field host string
---@field api string
---@field secret? string
---@field limits Limits
---@field cache Cache
---@field flights Flights
local Account = {}
Account.__index = Account

local MAX_REDIRECTS = 5

---@type table<string, Account>
local accounts = {}

---@param host string
---@return Account
function Account.of(host)
  local account = accounts[host]
    or setmetatable({
      host = host,
      api = hosts.api(host),
      limits = Limits.new(),
      cache = Cache.new(),
      flights = Flights.new(),
    }, Account)
  accounts[host] = account
  return account
end

---@param host string
---@return string
local function read_token(_, host)
  return hosts.token(host)
end

---@param rejected? string a token to replace by reading it again
---@return string
function Account:token(rejected)
  if not self.secret or self.secret == rejected then
    self.secret = self.flights:share("token", 0, read_token, self.host):outcome()
  end
  return self.secret
end

---@class GitHubError: ccm.Error
---@field status integer

---@class GitHubRequest
---@field url string
---@field method? string
---@field json? table
---@field etag? string
---@field stream? fun(piece: string)
---@field flight? Flight

---One exchange with the API.
---@param request GitHubRequest
---@param token string
---@return ccm.Reply reply
---@return integer now
function Account:exchange(request, token)
  self.limits:take()
  if request.flight then
    request.flight:depart()
  end
  local headers = { accept = "application/vnd.github+json", authorization = "Bearer " .. token }
  headers["if-none-match"] = request.etag
  local reply = ccm.http.request {
    method = request.method,
    url = request.url,
    json = request.json,
    stream = request.stream,
    follow = false,
    headers = headers,
  }
  return reply, self.limits:observe(reply)
end

---@param request GitHubRequest
---@param reply ccm.Reply
function Account:raise(request, reply)
  local readable, body = pcall(ccm.json.decode, reply.body)
  local path = request.url:sub(#self.api + 2):match "[^?]*"
  local message = ("GitHub answered %d for %s"):format(reply.status, path)
  if reply.status >= 500 or not readable and reply.body ~= "" then -- A proxy's page is not GitHub's word.
    errors.raise("transient", message)
  elseif reply.status == 401 then
    message = self.host .. " rejected the token; run gh auth login, or set a valid one"
  elseif type(body) == "table" and type(body.message) == "string" then
    message = message .. ": " .. body.message
  end
  local problem = errors.new("failed", message)
  ---@cast problem GitHubError
  problem.status = reply.status
  error(problem)
end

---Sends a request, and follows redirects within the API, changing `request.url`. Raises at an error
---status. The token goes nowhere else, so any other redirect is returned.
---@param request GitHubRequest
---@return ccm.Reply reply
---@return integer now GitHub's clock
function Account:send(request)
  local token = self:token()
  local reply, now = self:exchange(request, token)
  if reply.status == 401 and self:token(token) ~= token then
    reply, now = self:exchange(request, self:token())
  end
  for _ = 1, MAX_REDIRECTS do
    if not reply.location or reply.location:sub(1, #self.api + 1) ~= self.api .. "/" then
      break
    end
    request.url = reply.location
    reply, now = self:exchange(request, self:token())
  end
  if reply.status >= 400 then
    self:raise(request, reply)
  end
  return reply, now
end

return Account
