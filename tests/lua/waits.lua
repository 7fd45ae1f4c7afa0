-- Every kind of wait, for the tests that hold of them all. Each entry runs in a task and returns:
--   wait    for another task to call; it parks, and in the end returns "got"
--   feed    for this task to call; it lets exactly one `wait` end
--   handle  if there is one, closing it fails the wait
local check = require "check"
local cw = require "coweave"

local waits = {}

local function got() return "got" end

--- "got" in place of a call's results, if they begin with `expected`.
local function got_if(expected, first, ...)
  if first == expected then return "got" end
  return first, ...
end

function waits.recv()
  local channel = cw.channel(1)
  return function() return channel:recv() end, function() channel:send("got") end, channel
end

function waits.send()
  local channel = cw.channel(1)
  channel:send("first")
  return function() return got_if(true, channel:send("second")) end,
    function() assert(channel:recv() == "first") end, channel
end

function waits.select()
  local channel, reader, writer = cw.channel(1), assert(cw.pipe())
  local future, promise = cw.future()
  local function wait()
    return select(2, cw.select {
      { send = cw.channel(), value = { reader, writer, promise } },
      { future = future },
      { fd = reader:fd(), events = "r" },
      { recv = channel },
    })
  end
  return wait, function() channel:send("got") end, channel
end

function waits.mutex()
  local mutex = cw.mutex()
  mutex:lock()
  return function() return mutex:with(got) end, function() mutex:unlock() end, mutex
end

function waits.condition()
  local mutex, condition, ready = cw.mutex(), cw.condition(), false
  local function wait()
    repeat
      local ok, message, code = (ready and cw.pause or condition.wait)(condition, mutex)
      if not ok then return nil, message, code end
    until ready
    return "got"
  end
  local function feed()
    ready = true
    condition:signal()
  end
  return function() return mutex:with(wait) end, feed, condition
end

function waits.semaphore()
  local semaphore = cw.semaphore(0)
  local function wait()
    local guard, message, code = semaphore:acquire()
    return guard and "got", message, code
  end
  return wait, function() semaphore:release() end, semaphore
end

function waits.resource_pool()
  local pool = cw.resource_pool { "got" }
  pool:acquire()
  return function() return pool:with(tostring) end, function() pool:release("got") end, pool
end

function waits.event()
  local event = cw.event()
  return function() return got_if(true, event:wait()) end, function() event:set() end, event
end

function waits.future()
  local future, promise = cw.future()
  return function() return future:wait() end, function() promise:complete("got") end, future
end

function waits.join()
  local channel = cw.channel(1)
  local task = cw.start(channel.recv, channel)
  return function() return task:join() end, function() channel:send("got") end, task
end

function waits.gather()
  local wait, feed = waits.recv()
  return function() return cw.gather({ got, wait })[2] end, feed
end

function waits.race()
  local wait, feed = waits.recv()
  return function() return select(2, cw.race { check.forever, wait }) end, feed
end

local function reading(reader, writer)
  return function() return reader:read_line() end, function() writer:write("got\n") end, reader
end

function waits.pipe()
  return reading(assert(cw.pipe()))
end

function waits.stream_pair()
  return reading(assert(cw.stream_pair()))
end

function waits.stream_pair_in_memory()
  return reading(assert(cw.stream_pair_in_memory()))
end

function waits.unix_accept()
  local path = check.unused_path()
  local listener = assert(cw.unix_listen(path))
  local function wait()
    local stream, message, code = listener:accept()
    return stream and "got", message, code
  end
  return wait, function() assert(cw.unix_connect(path)) end, listener
end

function waits.udp()
  local udp = assert(cw.udp_bind("127.0.0.1"))
  return function() return udp:recv() end, function() udp:send("got", udp:local_address()) end, udp
end

function waits.fd_wait()
  local reader, writer = assert(cw.pipe())
  return function() return got_if("r", cw.fd_wait(reader:fd(), "r")) end,
    function() writer:write("x") end
end

function waits.fd_wait_many()
  local reader, writer = assert(cw.pipe())
  local function wait()
    return got_if("r", cw.fd_wait_many({ { fd = reader:fd(), events = "r" } })[1])
  end
  return wait, function() writer:write("x") end
end

function waits.process()
  local child = assert(cw.process({ "cat" }, { input = "pipe", output = "null" }))
  return function() return got_if(0, child:wait()) end, function() child:input():close() end, child
end

function waits.signals()
  local signals = assert(cw.signals(check.signal))
  local function feed()
    -- On Windows it may arrive after its sender has ended, so this waits for it too.
    cw.with(assert(cw.signals(check.signal)), function(witness)
      assert(cw.process(check.send_signal)):wait()
      assert(witness:wait())
    end)
  end
  return function() return got_if(check.signal, signals:wait()) end, feed, signals
end

if check.is_windows then waits.unix_accept = nil end -- The library has no Unix sockets there.

return waits
