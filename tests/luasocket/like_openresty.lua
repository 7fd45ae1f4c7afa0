-- Returns a function that gives what cosockets' calls return, with Redis as the peer. `compare`
-- runs it inside nginx, and on coweave.ngx.
-- luacheck: read globals ngx
local transcript = require "transcript"
local note, cases = transcript.note, {}

local HOST, PORT, PATIENCE, BRIEFLY = "127.0.0.1", tonumber(os.getenv "REDIS_PORT"), 60000, 20

local function case(name, body)
  cases[#cases + 1] = { name = name, body = body }
end

local function connected(options)
  local sock = ngx.socket.tcp()
  assert(sock:connect(HOST, PORT, options or { pool = "none" }))
  assert(sock:send("AUTH " .. os.getenv "PASSWORD" .. "\r\n"))
  assert(sock:receive() == "+OK")
  return sock
end

--- A socket whose next bytes are `text` and a CRLF. With `quits`, "+OK\r\n" and the end follow.
local function holding(text, quits)
  local sock = connected()
  assert(sock:send {
    "*2\r\n$4\r\nECHO\r\n$",
    #text,
    { "\r\n", { text } },
    "\r\n",
    quits and "QUIT\r\n" or "",
  })
  assert(sock:receive() == "$" .. #text)
  return sock
end

case("patterns", function()
  local sock = holding("one\r\ntwo\n\nth\rree\n0123456789rest", true)
  note("default", sock:receive())
  note("*l", sock:receive("*l"))
  note("empty line", sock:receive())
  note("returns", sock:receive())
  note("count", sock:receive(3))
  note("digits", sock:receive("2"))
  note("none", sock:receive(0))
  note("any", sock:receiveany(5))
  note(
    "bad",
    (pcall(sock.receive, sock, "*x")),
    (pcall(sock.receive, sock, -1)),
    (pcall(sock.receiveany, sock, 0))
  )
  note("*a", sock:receive("*a"))
  note("*a again", sock:receive("*a"))
  note("line at the end", sock:receive())
  note("closed by that", sock:receive())
  note("send", sock:send("x"))
  note("close", sock:close())
end)

case("partial results", function()
  local sock = holding("abc", true)
  note("ends", sock:receive(100))
  sock = holding("abc")
  sock:settimeouts(PATIENCE, PATIENCE, BRIEFLY)
  note("times out", sock:receive(100))
  note("again", sock:receive())
  note("any", sock:receiveany(10))
  sock:settimeout(PATIENCE)
  note("still open", sock:send("PING\r\n"), sock:receive())
  note("close", sock:close())
  note("bad timeout", (pcall(sock.settimeout, sock, -1)))
end)

case("receiveuntil", function()
  local sock = holding("hello--a--b--end--end0123456789--endabcd--end!--endtail--e", true)
  local reader = sock:receiveuntil("--end")
  note("whole", reader())
  note("empty", reader())
  for _ = 1, 4 do
    note("in parts", reader(4))
  end
  note("anew", reader(100))
  note("anew", reader(100))
  note("inclusive", sock:receiveuntil("--end", { inclusive = true })())
  note("ends", reader())
  note("no pattern", sock:receiveuntil(""))
  sock = holding("abc")
  sock:settimeout(BRIEFLY)
  note("times out", sock:receiveuntil("--end")())
end)

case("send", function()
  local sock = connected()
  note("values", sock:send("ECHO "), sock:send(12), sock:send(true), sock:send(nil), sock:send {})
  note("nothing", sock:send(""))
  note("echoed", sock:send("\r\n"), sock:receive(), sock:receive())
  note("bad", (pcall(sock.send, sock, { true })), (pcall(sock.send, sock, print)))
  note(
    "options",
    sock:setoption("tcp-nodelay", 0),
    sock:getoption("tcp-nodelay"),
    sock:getoption("keepalive")
  )
  note("unknown option", sock:setoption("colour", 1))
end)

case("connect", function()
  local sock = ngx.socket.tcp()
  note("not yet", sock:receive())
  note("not yet", sock:send("x"))
  note("not yet", sock:setkeepalive())
  note("not yet", sock:getreusedtimes())
  note("not yet", sock:close())
  note("bad port", sock:connect(HOST, 70000))
  note("no path", sock:connect("unix:/no/such/socket"))
  note("refused", sock:connect("127.0.0.3", PORT))
  note("connect", sock:connect(HOST, PORT))
  note("again", sock:connect(HOST, tostring(PORT)))
  note("close", sock:close())
  note("twice", sock:close())
  note("at once", ngx.socket.connect(HOST, PORT):close())
end)

case("keep-alive", function()
  local options = { pool = "kept", pool_size = 1 }
  local sock, other = connected(options), connected(options)
  note("new", sock:getreusedtimes())
  note("kept", sock:setkeepalive(0), other:setkeepalive(PATIENCE))
  note("gone", sock:receive())
  for _ = 1, 2 do
    note("reused", sock:connect(HOST, PORT, options), sock:getreusedtimes())
    note("only one was kept", other:connect(HOST, PORT, options), other:getreusedtimes())
    note("works", sock:send("PING\r\n"), sock:receive(), sock:setkeepalive(PATIENCE))
  end
  note("another pool", other:connect(HOST, PORT), other:getreusedtimes(), other:close())
  note("briefly", sock:connect(HOST, PORT, options), sock:setkeepalive(1))
  ngx.sleep(0.05)
  note("expired", sock:connect(HOST, PORT, options), sock:getreusedtimes())
  note("unread", holding("abc"):setkeepalive())
end)

case("backlog", function()
  local sock, other = connected { pool = "no queue", pool_size = 1, backlog = 0 }, ngx.socket.tcp()
  note("full", other:connect(HOST, PORT, { pool = "no queue" }))
  note("free", sock:close(), other:connect(HOST, PORT, { pool = "no queue" }))
  assert(sock:connect(HOST, PORT, { pool = "queue", pool_size = 1, backlog = 1 }))
  other:settimeout(BRIEFLY)
  note("waits", other:connect(HOST, PORT, { pool = "queue" }))
  other:settimeout(PATIENCE)
  note(
    "kept",
    sock:setkeepalive(),
    other:connect(HOST, PORT, { pool = "queue" }),
    other:getreusedtimes()
  )
  note("bad", (pcall(sock.connect, sock, HOST, PORT, { pool_size = 0 })))
end)

return function()
  return transcript.run(cases)
end
