-- coweave.ngx among tasks. tests/luasocket compares its results with the real OpenResty's.
local check = require "check"
local cw = require "coweave"
local ngx = require "coweave.ngx"
local equal, list = check.equal, check.list

--- A test that gets `connect([options])`. That returns a cosocket and, if its connection is not
--- from the pool, the server's stream.
local function with_server(name, body)
  check.task(name, function()
    cw.with(assert(cw.listen()), function(listener)
      local peers = {}
      body(function(options)
        local sock = ngx.socket.tcp()
        local ok, message = sock:connect("127.0.0.1", listener:port(), options)
        if not ok then return nil, message end
        if sock:getreusedtimes() > 0 then return sock end
        peers[#peers + 1] = assert(listener:accept())
        return sock, peers[#peers]
      end)
      for _, peer in ipairs(peers) do
        peer:close()
      end
    end)
  end)
end

local function first_half_of_a_reply(sock, peer)
  assert(sock:send("query\n"))
  assert(peer:write("first half\n"))
  equal(sock:receive(), "first half")
end

with_server("a connection whose reply was read is used again", function(connect)
  local sock, peer = connect()
  first_half_of_a_reply(sock, peer)
  equal(sock:setkeepalive(), 1)
  equal(connect():getreusedtimes(), 1)
end)

for how, interrupt in pairs {
  ["timed out in a read"] = function(sock, peer)
    first_half_of_a_reply(sock, peer)
    sock:settimeout(1)
    equal(list(sock:receive()), "nil timeout ")
  end,
  ["was cancelled in a read"] = function(sock, peer)
    first_half_of_a_reply(sock, peer)
    assert(not cw.timeout(0.001, sock.receive, sock))
  end,
  ["was cancelled between two reads"] = function(sock, peer)
    first_half_of_a_reply(sock, peer)
    assert(not cw.timeout(0.001, check.forever))
  end,
  ["was another task, cancelled between two reads"] = function(sock, peer)
    cw.group(function(g)
      g:spawn(function()
        first_half_of_a_reply(sock, peer)
        g:cancel()
        check.forever()
      end)
    end)
  end,
  ["has read no reply"] = function(sock)
    assert(sock:send("query\n"))
  end,
  ["was cancelled in a write"] = function(sock)
    assert(not cw.timeout(0.01, function()
      while true do
        assert(sock:send(("x"):rep(2 ^ 20)))
      end
    end))
  end,
} do
  with_server("a connection is not pooled if its user " .. how, function(connect)
    local sock, peer = connect()
    interrupt(sock, peer)
    sock:setkeepalive()
    equal(connect():getreusedtimes(), 0)
    repeat
    until not peer:read() -- it was closed
  end)
end

with_server("nor is it pooled by the clean-up of a cancelled user", function(connect)
  local sock, peer = connect()
  cw.group(function(g)
    first_half_of_a_reply(sock, peer)
    g:cancel()
    sock:setkeepalive()
  end)
  equal(connect():getreusedtimes(), 0)
end)

with_server("an idle connection that gets bytes or is closed is not used again", function(connect)
  for _, disturb in ipairs { "write", "close" } do
    local sock, peer = connect()
    assert(sock:setkeepalive())
    peer[disturb](peer, "late")
    cw.sleep(0.01)
    equal(connect():getreusedtimes(), 0)
  end
end)

with_server("an idle connection is closed when it expires", function(connect)
  local sock, peer = connect()
  assert(sock:setkeepalive(1))
  equal(peer:read(), nil)
end)

check.test("idle connections are closed when the loop ends", function()
  local listener = assert(cw.listen())
  cw.run(function()
    assert(ngx.socket.connect("127.0.0.1", listener:port()):setkeepalive(0))
  end)
  cw.run(function()
    equal(assert(listener:accept()):read(), nil)
  end)
  listener:close()
end)

with_server(
  "a place in a pool comes free when its user is cancelled or collected",
  function(connect)
    local options = { pool_size = 1, backlog = 0 }
    local held = connect(options)
    equal(list(connect(options)), "nil too many waiting connect operations")
    check.cancel(held.receive, held)
    check.in_child(function()
      assert(connect(options))
    end)
    check.collect()
    assert(connect(options))
    held:close()
  end
)

with_server("a connect that is cancelled in the queue leaves it", function(connect)
  local options = { pool_size = 1, backlog = 1 }
  local held = connect(options)
  check.cancel(connect, options)
  cw.group(function(g)
    g:spawn(function()
      equal(assert(connect(options)):getreusedtimes(), 1)
    end)
    cw.pause()
    equal(list(connect(options)), "nil too many waiting connect operations")
    assert(held:setkeepalive())
  end)
end)

with_server("a delimiter is found however the bytes are divided", function(connect)
  local text = "a--b-----endc--en--end"
  for cut = 1, #text - 1 do
    local sock, peer = connect()
    cw.group(function(g)
      g:spawn(function()
        peer:write(text:sub(1, cut))
        cw.sleep(0.001)
        peer:write(text:sub(cut + 1))
      end)
      local reader = sock:receiveuntil("--end")
      equal(reader(), "a--b---")
      equal(list(reader(2), reader(2), reader(2), (reader(2))), "c- -e n nil")
    end)
    sock:close()
  end
end)

with_server("a cosocket that another task is reading is busy", function(connect)
  local sock, peer = connect()
  cw.group(function(g)
    g:spawn(function()
      equal(sock:receive(), "line")
    end)
    cw.pause()
    for _, method in ipairs { "receive", "close", "setkeepalive" } do
      equal(list(sock[method](sock)), "nil socket busy reading")
    end
    peer:write("line\n")
  end)
end)

check.task("a loop that retries a closed cosocket under pcall can be cancelled", function()
  local sock = ngx.socket.tcp()
  for _, call in ipairs {
    sock.receive,
    sock.send,
    function()
      return sock:connect("127.0.0.1", -1)
    end,
  } do
    assert(not cw.timeout(0.002, function()
      repeat
      until select(2, pcall(call, sock)) == "never"
    end))
  end
end)

check.task("a UDP cosocket sends, receives and times out", function()
  local server, sock = assert(cw.udp_bind()), ngx.socket.udp()
  equal(list(sock:send("x")), "nil closed")
  equal(sock:setpeername(server:local_address()), 1)
  equal(sock:send { "pi", { "ng" } }, 1)
  local data, host, port = server:recv()
  server:send(data:upper(), host, port)
  equal(sock:receive(3), "PIN")
  sock:settimeout(1)
  equal(list(sock:receive()), "nil timeout")
  equal(list(sock:close(), sock:close()), "1 nil closed")
end)
