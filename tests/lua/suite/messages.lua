-- A message names the real cause.
local check = require "check"
local cw = require "coweave"
local test, task, equal = check.test, check.task, check.equal
local contains, raises = check.contains, check.raises

local function message(result, text)
  equal(result, nil)
  return text
end

test("a bad descriptor is named", function()
  local memory = cw.stream_pair_in_memory()
  contains(message(cw.process({ "true" }, { input = 1000000 })), "its input, output or error")
  contains(message(cw.process({ "true" }, { output = memory })), "the child's output")
  contains(message(cw.stream_adopt(1000000)), "descriptor 1000000")
end)

task("a bad option or item is named", function()
  raises("got number) at field 'directory'", cw.process, { "true" }, { directory = 1 })
  raises("at variable 'HOME'", cw.process, { "true" }, { environment = { HOME = 1 } })
  raises("at field 'limit'", cw.group, { limit = "many" }, print)
  raises("at item 2", cw.gather, { print, 1 })
  raises("at field 'events' at item 1", cw.fd_wait_many, { { fd = 0, events = "x" } })
  raises("whose name is not a string", cw.group, { [true] = 1 }, print)
end)

task("an argument that only the core can refuse is named", function()
  local file, child = assert(cw.open("tests/lua/main.lua")), assert(cw.process { "true" })
  raises("position would be out of range", file.seek, file, "set", -1)
  raises("no such signal", child.kill, child, 999)
  contains(message(cw.fd_wait(1000000, "r")), "descriptor 1000000")
end)

task("a wait on a future whose promise is gone blames the promise", function()
  local future, promise = cw.future()
  promise:close()
  contains(message(future:wait()), "promise")
end)

test("an error in looking up a resource's close method is passed on", function()
  for _, value in ipairs { "no such field", {} } do
    local resource = setmetatable({}, { __index = function() error(value, 0) end })
    local _, err = pcall(cw.with, resource, print)
    contains(err, tostring(value))
  end
end)

task("endless nesting is a stack overflow, at whichever call it ends", function()
  for _, wrap in ipairs {
    function(f) cw.with(function() end, f) end,
    function(f) cw.timeout(60, f) end,
    function(f) cw.group(f) end,
  } do
    local function nest() wrap(nest) end
    local _, err = pcall(nest)
    assert(not tostring(err):find("memory"), err)
  end
end)

task("the traceback of an error stops growing along a chain of tasks", function()
  local last = cw.start(error, {})
  for _ = 1, 1000 do last = cw.start(function(before) before:join() end, last) end
  local _, err = pcall(last.join, last)
  assert(#cw.traceback(err) < 20000)
end)

task("a stray yield names cw.pause", function()
  raises("call cw.pause", check.in_child, coroutine.yield)
  raises("call cw.pause", cw.timeout, 1, function() coroutine.yield() end)
end)
