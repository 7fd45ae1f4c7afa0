-- The message of a child that cannot start. It is no part of the suite, which also runs under
-- Valgrind and qemu-user: those hide such a failure from the parent.
local check = require "check"
local cw = require "coweave"
local test, equal, contains = check.test, check.equal, check.contains

local function message(result, text)
  equal(result, nil)
  return text
end

test("a child that cannot start blames the directory, the program or its interpreter", function()
  local path = check.unused_path()
  contains(message(cw.process({ "true" }, { directory = path })), "working directory " .. path)
  contains(message(cw.process({ "true" }, { directory = "/dev/null" })), "working directory")
  contains(message(cw.process({ "true" }, { directory = "" })), "working directory")
  equal(message(cw.process({ path }, { directory = "/" })), path .. ": No such file or directory")
  cw.with(assert(io.open(path, "w")), function(file) file:write("#!", path, ".absent\n") end)
  os.execute("chmod +x " .. path)
  local text = message(cw.process { path })
  os.remove(path)
  contains(text, path .. ": its interpreter")
end)
