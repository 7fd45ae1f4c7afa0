-- What needs Unix: its sockets, its permissions, its signals and its shell.
local check = require "check"
local cw = require "coweave"
local task, equal, list, raises = check.task, check.equal, check.list, check.raises
local drain = check.drain

local function shell(script, options)
  return assert(cw.process({ "sh", "-c", script }, options))
end

task("a new file has the permissions that were asked for", function()
  local path = check.unused_path()
  assert(cw.open(path, "w+", tonumber("600", 8))):close()
  equal(drain(assert(cw.process({ "ls", "-l", path }, { output = "pipe" })):output()):sub(1, 10),
    "-rw-------")
  assert(os.remove(path))
end)

task("an empty path is named as the cause", function()
  raises("the path is empty", cw.unix_listen, "")
  raises("the path is empty", cw.unix_connect, "")
end)

task("a Unix socket carries a stream, and its path goes with the listener", function()
  local path = check.unused_path()
  local listener = assert(cw.unix_listen(path))
  equal(select(3, cw.unix_listen(path)), cw.EADDRINUSE)
  local client = assert(cw.unix_connect(path))
  client:write("hello\n")
  equal(assert(listener:accept()):read_line(), "hello")
  equal(select(3, client:peer_address()), cw.EAFNOSUPPORT)
  listener:close()
  local _, message, code = cw.unix_connect(path)
  check.contains(message, path)
  equal(code, cw.ENOENT)
  equal(cw.unix_listen(path .. ("x"):rep(200)), nil)
end)

task("listeners share a port if all ask for it, and a backlog bounds the queue", function()
  local first = assert(cw.listen(nil, 0, { reuse_port = true }))
  assert(cw.listen(nil, first:port(), { reuse_port = true, backlog = 5 })):close()
  equal(select(3, cw.listen(nil, first:port())), cw.EADDRINUSE)
  local path = check.unused_path()
  cw.with(assert(cw.unix_listen(path, { backlog = 1 })), function()
    equal(cw.timeout(0.02, function() for _ = 1, 3 do assert(cw.unix_connect(path)) end end), false)
  end)
  raises("out of range", cw.listen, nil, 0, { backlog = 0 })
end)

task("a listener goes over a Unix socket to a successor, and its path with it", function()
  local path, near, far = check.unused_path(), assert(cw.stream_pair())
  local old = assert(cw.unix_listen(path))
  assert(near:write_fds("L", { old:fd(), near:fd() }))
  assert(old:set_unlink_on_close(false))
  old:close()
  equal(select(3, far:read_fds(nil, 1)), cw.ETOOLONG)
  local data, descriptors = assert(far:read_fds())
  equal(list(data, #descriptors), "L 2")
  local new = assert(cw.listener_adopt(descriptors[1]:fd()))
  for _, descriptor in ipairs(descriptors) do descriptor:close() end
  assert(cw.unix_connect(path)):write("hello\n")
  equal(assert(new:accept()):read_line(), "hello")
  assert(new:set_unlink_on_close(true))
  new:close()
  equal(select(3, cw.unix_connect(path)), cw.ENOENT)
  raises("at least one byte", near.write_fds, near, "", { 1 })
  equal(select(3, check.pair():write_fds("x", { 1 })), cw.EOPNOTSUPP)
  near:close()
  equal(far:read_fds(), nil)
end)

task("a detached child runs on, with a descriptor at the number that was asked for", function()
  local near, far = assert(cw.stream_pair())
  local child = assert(cw.process({ "sh", "-c", "cat <&7" },
    { fds = { [7] = far:fd() }, output = "pipe" }))
  local output = child:output()
  assert(child:detach())
  raises("closed", child.wait, child)
  child = nil -- luacheck: ignore
  check.collect()
  near:write("still here\n")
  equal(output:read_line(), "still here")
  near:close()
  equal(output:read_line(), nil)
  raises("field 'fds'", cw.process, { "true" }, { fds = { name = 1 } })
end)

task("a child has pipes, a directory, an environment and an exit code", function()
  local child = shell('read line; echo "$line $NAME$HOME $(pwd)"; echo oops >&2; exit 3', {
    input = "pipe", output = "pipe", error = "pipe",
    directory = "/", environment = { NAME = "a=b" },
  })
  child:input():write("hello\n")
  equal(list(child:output():read_line(), child:error():read_line()), "hello a=b / oops")
  equal(list(child:wait()), "3 nil")
  equal(child:wait(), 3)
end)

task("one child's output can be another's input", function()
  local first = shell("echo out; echo err >&2", { output = "pipe", error = "output" })
  local second = shell("tr a-z A-Z", { input = first:output(), output = "pipe" })
  equal(drain(second:output()), "OUT\nERR\n")
  raises('not "pipe"', second.input, second)
end)

task("kill ends a child, and wait names the signal", function()
  local child = shell("echo $$; exec cat", { input = "pipe", output = "pipe" })
  equal(tonumber(child:output():read_line()), child:id())
  assert(child:kill())
  equal(list(child:wait()), list(128 + cw.SIGTERM, cw.SIGTERM))
end)

task("closing a child with a group of its own ends its children too", function()
  local reader, writer = assert(cw.pipe())
  local child = shell("sleep 600 & echo started; wait", { output = writer, own_group = true })
  writer:close()
  equal(reader:read_line(), "started")
  child:close()
  equal(reader:read(), nil)
end)

task("a child lives while one of its pipes is in use, and is killed once none is", function()
  local reader, writer = assert(cw.pipe())
  local held = {}
  check.in_child(function()
    local script = "read line; echo $line; exec sleep 600"
    held.input = shell(script, { input = "pipe", output = writer }):input()
  end)
  writer:close()
  check.collect()
  check.in_child(function() held.input:write("alive\n") end)
  equal(reader:read_line(), "alive")
  held.input = nil
  check.collect()
  equal(reader:read(), nil)
end)

task("every handle on a signal sees it", function()
  local first, second = assert(cw.signals(cw.SIGUSR2, cw.SIGHUP)), assert(cw.signals(cw.SIGUSR2))
  shell("kill -USR2 $PPID"):wait()
  equal(list(first:wait(), second:wait()), list(cw.SIGUSR2, cw.SIGUSR2))
  assert(first:shutdown())
  equal(select(3, first:wait()), cw.ECLOSED)
  for _, number in ipairs { cw.SIGKILL, cw.SIGSEGV, 0, 100000 } do
    raises("cannot be caught", cw.signals, cw.SIGHUP, number)
  end
end)
