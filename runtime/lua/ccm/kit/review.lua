-- Points a reviewer to added lines that can do harm. It goes by words, in shell, Python and Lua.

local mask = require "ccm.mask"
local text = require "ccm.text"

local LONGEST_LINE, LONGEST_EXCERPT = 1000, 120
local NOT_SHELL = { lua = true, py = true, js = true, mjs = true, ts = true, rb = true }
local DESCRIBES = { description = true, homepage = true, repository = true, ["$schema"] = true }

-- `names` are programs, modules and functions: a.b.c has the names a, a.b, a.b.c, and .b and .c.
-- `shapes` are Lua patterns.
local CONCERNS = {
  {
    rule = "network",
    says = "uses the network",
    names = [[curl wget nc ncat netcat socat ssh scp sftp rsync ftp telnet gh
      urllib urllib3 requests httpx aiohttp socket smtplib ftplib http.client urlopen fetch
      ccm.http ccm.github ccm.gh http.get http.post http.request]],
    shapes = { "%f[%w]https?://", "%f[%w]wss?://", "/dev/[tu][cd]p/" },
  },
  {
    rule = "runs-commands",
    says = "runs commands",
    names = [[eval exec sudo xargs subprocess os.system os.popen pty.spawn child_process
      os.execute io.popen ccm.process ccm.gh process.run process.spawn dofile loadfile]],
    shapes = {
      "%$%([^(]",
      "|%s*%a?%a?sh%f[%W]",
      "sh%s+%-c%f[%W]",
      "^%s*source%s+[^%s=]",
      "os%.exec",
      "os%.spawn",
      "%f[%w_.]load%s*%(",
    },
  },
  {
    rule = "credentials",
    says = "may read credentials",
    names = [[.env .ssh .aws .gnupg .netrc .npmrc .pypirc .pem .kube id_rsa id_ed25519 hosts.yml
      keyring keychain printenv]],
    shapes = {
      "TOKEN",
      "SECRET",
      "PASSW",
      "API_?KEY",
      "[Cc]redentials",
      "auth%W+token",
      "find%-%a+%-password",
    },
  },
  {
    rule = "changes-files",
    says = "writes or deletes files",
    names = [[rm rmdir mv cp tee dd shred truncate chmod chown ln touch mkdir unlink
      shutil os.remove os.rename os.replace os.makedirs .unlink .rmdir .mkdir .write_text .write_bytes
      io.output ccm.fs.write ccm.fs.remove fs.write fs.remove]],
    shapes = {
      "%f[%w]open%s*%(.-[,(=]%s*[\"'][wax][bt+]*[\"']",
      "%f[%w]open%s*%(.-[,(=]%s*[\"']rb?%+b?[\"']",
      "%f[%w]sed%s+%-i",
      "%s%-delete%f[%W]",
    },
    in_shell = "%f[>]>+%s*[%w\"'$~./]", -- elsewhere it compares
  },
}

---@type table<string, table<table, true>> the concerns that each name raises
local raised_by = {}
for _, concern in ipairs(CONCERNS) do
  for name in concern.names:gmatch("%S+") do
    raised_by[name] = raised_by[name] or {}
    raised_by[name][concern] = true
  end
end

---@param line string
---@return table<table, true> concerns
local function raised_by_names(line)
  local raised = {}
  for dotted in line:gmatch("[%w_.]+") do
    for part, after in dotted:sub(1, 100):gmatch("(%.?[%w_]+)()") do
      for _, name in ipairs { part, dotted:sub(1, after - 1) } do
        for concern in pairs(raised_by[name] or {}) do
          raised[concern] = true
        end
      end
    end
  end
  return raised
end

---@param line string
---@param is_shell boolean
---@return table[] concerns
local function concerns_of(line, is_shell)
  local raised, found = raised_by_names(line), {}
  for _, concern in ipairs(CONCERNS) do
    local matches = raised[concern]
    for _, shape in ipairs(concern.shapes) do
      matches = matches or line:find(shape)
    end
    matches = matches
      or is_shell and concern.in_shell and line:gsub(">+%s*/dev/%a+", ""):find(concern.in_shell)
    found[#found + 1] = matches and concern or nil
  end
  return found
end

---@param line ccm.AddedLine
---@param kind string? the file's extension
---@return boolean
local function is_prose(line, kind)
  if kind == "json" then
    return DESCRIBES[line.text:match('^%s*"(%S+)": *"[^"]*",?%s*$')] ~= nil
  end
  local is_comment = line.text:find(kind == "lua" and "^%s*%-%-[^[]" or "^%s*#")
  return kind == "md" or (is_comment or line.file:find("%f[^/\0]LICENSE$")) ~= nil
end

---@param report ccm.Report
---@param line ccm.AddedLine
local function review(report, line)
  local path, kind = report.root .. "/" .. line.file, line.file:lower():match("%.(%w+)$")
  if is_prose(line, kind) then
    return
  elseif #line.text > LONGEST_LINE or line.text:find("\0", 1, true) then
    return report:at(path):add("review", "opaque", "binary data or very long lines were not read")
  end
  for _, concern in ipairs(concerns_of(line.text, not NOT_SHELL[kind])) do
    local excerpt = text.cut(mask.secrets(text.fold(line.text)), LONGEST_EXCERPT)
    report:at(path, line.number):add("review", concern.rule, "%s: %s", concern.says, excerpt)
  end
end

---@param report ccm.Report
---@param added ccm.AddedLine[]
return function(report, added)
  for _, line in ipairs(added) do
    review(report, line)
  end
end
