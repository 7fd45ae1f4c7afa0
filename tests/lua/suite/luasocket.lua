-- coweave.socket among tasks. tests/luasocket compares its results with the real LuaSocket's.
local check = require "check"
local cw = require "coweave"
local socket = require "coweave.socket"
local task, equal, list = check.task, check.equal, check.list

local function pair()
  return cw.with(assert(socket.bind("127.0.0.1", 0)), function(server)
    local host, port = server:getsockname()
    return assert(socket.connect(host, port)), assert(server:accept())
  end)
end

check.test("a LuaSocket server can be bound before the loop starts", function()
  local server = assert(socket.bind("127.0.0.1", 0, 10))
  check.raises("outside a task", server.accept, server)
  server:close()
end)

task("one task can receive on a socket while another sends", function()
  local a, b = pair()
  local text = ("0123456789"):rep(100000)
  cw.group(function(g)
    g:spawn(function()
      equal(a:send(text), #text)
    end)
    g:spawn(function()
      assert(a:receive(#text) == text)
    end)
    assert(b:send(assert(b:receive(#text))))
  end)
end)

task("a second task that receives is refused, and takes nothing", function()
  local a, b = pair()
  cw.group(function(g)
    g:spawn(function()
      equal(a:receive(), "whole line")
    end)
    b:send("whole ")
    cw.pause()
    equal(list(a:receive(1)), "nil socket busy reading ")
    b:send("line\n")
  end)
end)

task("a cancelled receive leaves its bytes for the next", function()
  local a, b = pair()
  for _, pattern in ipairs { "*l", "*a", 100 } do
    b:send("part ")
    assert(not cw.timeout(0.01, a.receive, a, pattern))
  end
  b:send("end\nrest")
  equal(a:receive(2), "pa")
  equal(a:receive(), "rt part part end")
  assert(not cw.timeout(0, a.receive, a, 1))
  equal(a:receive(4), "rest")
end)

task("what came in time is received, though a task holds the loop past the timeout", function()
  repeat -- On a loaded machine the line may be sent too late.
    local a, b = pair()
    local start = cw.now()
    local sender = cw.start(function()
      assert(b:send("line\n"))
      local sent = cw.now()
      repeat
      until cw.now() - sent > 0.02
      return sent - start < 0.02
    end)
    a:settimeout(0.02)
    local line = a:receive()
    local was_in_time = sender:join()
    if was_in_time then equal(line, "line") end
    a:close()
    b:close()
  until was_in_time
end)

task("select shows the end of a connect in the background, and a close forgets it", function()
  local server = assert(socket.bind("127.0.0.1", 0))
  local host, port = server:getsockname()
  local function connect_in_background(client)
    client:settimeout(0)
    equal(check.list(client:connect(host, port)), "nil timeout")
    socket.select(nil, { client }, 60)
    client:getfd()
    return select(2, socket.select(nil, { client }, 60))[1]
  end
  local client = socket.tcp()
  equal(connect_in_background(client), client)
  client:close()
  server:close()
  equal(connect_in_background(client), client)
  equal(client:getoption("error"), "connection refused")
  client:close()
end)

task("closing a socket ends the calls that wait on it", function()
  local a, b = pair()
  local server, udp = assert(socket.bind("127.0.0.1", 0)), socket.udp()
  assert(udp:setsockname("127.0.0.1", 0))
  for sock, call in pairs { [a] = a.receive, [server] = server.accept, [udp] = udp.receive } do
    cw.group(function(g)
      g:spawn(function()
        equal(select(2, call(sock)), "closed")
      end)
      cw.pause()
      sock:close()
    end)
  end
  b:close()
end)

task("select wakes when a socket becomes ready, and lets other tasks run", function()
  local a, b = pair()
  cw.group(function(g)
    g:spawn(function()
      cw.sleep(0.01)
      a:send("x")
    end)
    equal(socket.select({ a, b })[1], b)
  end)
end)

task("a loop that retries a failing call can be cancelled, even under pcall and protect", function()
  local open, peer = pair()
  local closed, udp = pair(), socket.udp()
  open:settimeout(0)
  closed:close()
  udp:close()
  for _, call in ipairs {
    function()
      return open:receive()
    end,
    function()
      return closed:receive()
    end,
    function()
      return closed:send("x")
    end,
    function()
      return udp:receive()
    end,
    function()
      return socket.connect("127.0.0.1", "no port")
    end,
    function()
      return socket.select({ open }, nil, 0)[1]
    end,
  } do
    local protected = socket.protect(function()
      return socket.try(call())
    end)
    assert(not cw.timeout(0.002, function()
      repeat
      until protected()
    end))
    assert(not cw.timeout(0.002, function()
      repeat
      until select(2, pcall(protected)) == "never"
    end))
  end
  peer:close()
end)

task("protect runs the finalizers of a cancelled call, the latest first, and no others", function()
  local ran = {}
  local function try(name)
    return socket.newtry(function()
      ran[#ran + 1] = name
    end)
  end
  local kept = socket.protect(try)("of an earlier call")
  check.cancel(socket.protect(function()
    local first, second = try "first", try "second"
    kept(first(second(check.forever())))
  end))
  equal(table.concat(ran, " "), "second first")
end)

check.test("install refuses to leave a library on the real LuaSocket", function()
  local before = package.loaded.ssl
  package.loaded.ssl = {}
  check.raises("'ssl' is loaded already", socket.install)
  package.loaded.ssl = before
  assert(package.loaded.socket ~= socket)
end)
