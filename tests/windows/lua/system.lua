-- Children, signals and what is not supported, on Windows.
local check = require "check"
local cw = require "coweave"
local task, equal, list = check.task, check.equal, check.list

task("a child has pipes, an environment and an exit code", function()
  local child = assert(cw.process({ "helper", "describe", "NAME" },
    { error = "pipe", environment = { NAME = "a=é" } }))
  equal(tonumber(child:error():read_line()), child:id())
  check.contains(check.drain(child:error()), "\na=é\n")
  child = assert(cw.process({ "helper", "exit" }, { input = "pipe" }))
  child:input():write("3\n")
  equal(list(child:wait()), "3 nil")
end)

task("one child's output can be another's input", function()
  local first = assert(cw.process({ "helper", "echo", 'a "b"', "c" }, { output = "pipe" }))
  local second = assert(cw.process({ "cat" }, { input = first:output(), output = "pipe" }))
  equal(check.drain(second:output()), 'a "b"\nc\n')
end)

task("kill ends a child, and wait names the signal", function()
  local child = assert(cw.process({ "helper", "sleep" }, { output = "null" }))
  assert(child:kill(cw.SIGKILL))
  equal(list(child:wait()), list(128 + cw.SIGKILL, cw.SIGKILL))
end)

task("closing a child with a group of its own ends its children too", function()
  local reader, writer = assert(cw.pipe())
  local child = assert(cw.process({ "helper", "orphan" }, { output = writer, own_group = true }))
  writer:close()
  equal(reader:read_line(), "asleep")
  child:close()
  equal(reader:read(), nil)
end)

task("an adopted file is a copy, and so is a standard stream", function()
  local file = assert(cw.open("tests/windows/lua/system.lua"))
  local copy = assert(cw.stream_adopt(file:fd()))
  file:close()
  check.contains(copy:read_line(), "-- Children")
  assert(cw.stream_adopt(2)):close()
  assert(cw.stream_adopt(2)):close()
end)

task("what belongs to Unix is not supported", function()
  local near, far = assert(cw.stream_pair())
  equal(select(3, cw.unix_listen(check.unused_path())), cw.EOPNOTSUPP)
  equal(select(3, near:write_fds("x", { far:fd() })), cw.EOPNOTSUPP)
  equal(select(3, cw.process({ "true" }, { fds = { [7] = 2 } })), cw.EOPNOTSUPP)
end)
