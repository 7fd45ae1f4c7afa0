-- Select.
local check = require "check"
local cw = require "coweave"
local test, task = check.test, check.task
local equal, list, raises = check.equal, check.list, check.raises

task("select gives the winner's position and results, and the losers do nothing", function()
  local first, second, third = cw.channel(), cw.channel(), cw.channel()
  cw.spawn(second.send, second, "item")
  equal(list(cw.select { { recv = first }, { recv = second }, { send = third, value = 1 } }),
    "2 item")
  equal(select(3, first:try_send("unwanted")), cw.EWOULDBLOCK)
  equal(select(3, third:try_recv()), cw.EWOULDBLOCK)
end)

task("a send case sends any value, nil too", function()
  local channel, value = cw.channel(2), {}
  equal(list(cw.select { false, { send = channel, value = value } }), "2 true")
  equal(list(cw.select { { send = channel } }), "1 true")
  equal(channel:recv(), value)
  equal(list(channel:recv()), "nil")
end)

task("a closed channel wins, with its failure", function()
  local channel = cw.channel()
  channel:close()
  local position, value, _, code = cw.select { { recv = cw.channel() }, { recv = channel } }
  equal(list(position, value, code), list(2, nil, cw.ECLOSED))
end)

task("a future, a task and a descriptor can each win", function()
  local future, promise = cw.future()
  local reader, writer = assert(cw.pipe())
  local event = cw.event()
  local child = cw.start(function() event:wait() error("boom") end)
  local cases = { { future = future }, { fd = reader:fd(), events = "r" }, { task = child } }
  cw.spawn(promise.complete, promise, "a", "b")
  equal(list(cw.select(cases)), "1 a b")
  cases[1] = false
  cw.spawn(writer.write, writer, "x")
  equal(list(cw.select(cases)), "2 r")
  cases[2] = false
  event:set()
  raises("boom", cw.select, cases)
end)

test("each ready case has a chance, unless they are taken in order", function()
  local closed, seen = cw.channel(), {}
  closed:close()
  local cases = { { recv = closed }, { recv = closed }, { recv = closed } }
  for _ = 1, 100 do
    seen[cw.try_select(cases)] = true
    equal(cw.try_select(cases, { in_order = true }), 1)
  end
  assert(seen[1] and seen[2] and seen[3])
end)

task("with nothing ready, try_select fails and select waits", function()
  equal(select(3, cw.try_select { { recv = cw.channel() } }), cw.EWOULDBLOCK)
  equal(cw.timeout(0.001, cw.select, {}), false)
end)

task("a select outlasts the collection of its cases", function()
  local channel = cw.channel()
  local cases = { { send = channel, value = { "kept" } } }
  local sender = cw.start(cw.select, cases)
  cw.pause()
  cases[1] = nil
  check.collect()
  equal(channel:recv()[1], "kept")
  equal(sender:join(), 1)
end)

task("a malformed case is named, and no other case takes effect", function()
  local channel = cw.channel(1)
  for fault, case in pairs {
    ["each case must be"] = channel,
    ["a table with recv"] = { rcv = channel },
    ["unknown option 'send'"] = { recv = channel, send = channel },
    ["unknown option 'valeu'"] = { send = channel, valeu = 1 },
    ["channel expected"] = { recv = cw.event() },
    ["future expected"] = { future = channel },
    ["task expected"] = { task = print },
    ["negative"] = { fd = -1, events = "r" },
    ['one of "r"'] = { fd = 0, events = "x" },
  } do
    raises(fault, cw.select, { { send = channel, value = 1 }, case })
  end
  raises("list expected", cw.select, { recv = channel })
  equal(select(3, channel:try_recv()), cw.EWOULDBLOCK)
end)

task("select waits for a time, a tick, a signal and a connection", function()
  local never = { recv = cw.channel() }
  equal(list(cw.select { never, { sleep = 0.001 } }), "2 true")
  local position, ticks = cw.select { { sleep = math.huge }, { tick = cw.ticker(0.001) } }
  assert(position == 2 and ticks >= 1)
  cw.with(cw.signals(check.signal), function(signals)
    cw.with(assert(cw.process(check.send_signal)), function()
      equal(list(cw.select { never, { signal = signals } }), list(2, check.signal))
    end)
  end)
  cw.with(assert(cw.listen("127.0.0.1", 0)), function(listener)
    equal(select(3, cw.try_select { { accept = listener }, { readable = listener } }),
      cw.EWOULDBLOCK)
    local client = assert(cw.connect("127.0.0.1", listener:port()))
    equal(list(cw.select { never, { readable = listener } }), "2 true")
    equal(cw.select({ { sleep = 0 }, { accept = listener } }, { in_order = true }), 1)
    local _, server = cw.select { never, { accept = listener } }
    assert(client:write("kept\n") and client:close())
    equal(server:read_line(), "kept")
    server:close()
  end)
end)

task("a stream's cases take no bytes, and closing it ends them", function()
  local near, far = check.pair()
  equal(list(cw.select { { readable = near }, { writable = near } }), "2 true")
  cw.spawn(far.write, far, "one\ntwo\n")
  for _, line in ipairs { "one", "two" } do
    equal(list(cw.select { { readable = near }, { readable = far } }), "1 true")
    equal(near:read_line(), line)
  end
  cw.spawn(near.close, near)
  equal(select(4, cw.select { { readable = near } }), cw.ECLOSED)
  far:close()
end)

task("a timeout around a group's wait leaves its tasks running", function()
  local gate, passed = cw.event(), 0
  cw.group(function(g)
    g:spawn(function()
      raises("its own group", g.wait, g)
      gate:wait()
      passed = passed + 1
    end)
    assert(not cw.timeout(0.001, g.wait, g))
    gate:set()
    assert(g:wait())
    equal(passed, 1)
  end)
end)
