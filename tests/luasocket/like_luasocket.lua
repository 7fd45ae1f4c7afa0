-- usage: LUA like_luasocket.lua real|ours
-- Prints what LuaSocket's and LuaSec's calls return. `compare` runs it on both implementations.
local transcript = require "transcript"
local is_ours = ... == "ours"
if is_ours then require("coweave.socket").install() end
local socket, ssl, ltn12 = require "socket", require "ssl", require "ltn12"
local note, cases = transcript.note, {}

local HOST, PATIENCE, BRIEFLY = "127.0.0.1", 60, 0.02
local UNSERVED = "127.0.0.3" -- it refuses a port that the script holds on HOST
local CERTIFICATES = assert(os.getenv "CERTIFICATES") .. "/"

local function case(name, body)
  cases[#cases + 1] = { name = name, body = body }
end

local function class(sock)
  return tostring(sock):match("^[^:]*")
end

local function port_of(sock)
  return (select(2, sock:getsockname()))
end

local function pair()
  local server = assert(socket.bind(HOST, 0))
  local client = assert(socket.connect(HOST, port_of(server)))
  local accepted = assert(server:accept())
  server:close()
  return client, accepted
end

local function wait_for(sock)
  assert(socket.select({ sock }, nil, PATIENCE)[1])
end

--- A connection that has been sent `text`, and its peer.
local function holding(text)
  local a, b = pair()
  assert(b:send(text))
  wait_for(a)
  return a, b
end

case("patterns", function()
  local a, b = holding("one\r\ntwo\n\nth\rree\r\r\n0123456789\0rest\r\nend")
  note("default", a:receive())
  note("dirty", a:dirty())
  note("*l", a:receive("*l"))
  note("empty line", a:receive("*line"))
  note("prefix", a:receive("*l", "pre"))
  note("count", a:receive(3))
  note("digits", a:receive("2"))
  note("none", a:receive(0))
  note("a prefix counts", a:receive(4, "ab"))
  note("a prefix suffices", a:receive(2, "abc"))
  note(
    "bad pattern",
    (pcall(a.receive, a, "l")),
    (pcall(a.receive, a, -1)),
    (pcall(a.receive, a, {}))
  )
  b:close()
  note("*a", a:receive("*a", ">"))
  note("*a again", a:receive("*a"))
  note("line at the end", a:receive("*l", "p"))
  note("count at the end", a:receive(1))
  note("dirty", a:dirty())
  note("stats", (a:getstats()), (select(2, b:getstats())))
end)

case("partial results", function()
  for _, pattern in ipairs { "*l", "*a", 10 } do
    for _, timeout in ipairs { { 0 }, { BRIEFLY }, { BRIEFLY, "t" } } do
      local a, b = holding("ab\rc")
      a:settimeout(timeout[1], timeout[2])
      note(pattern .. " times out", a:receive(pattern, "<"))
      note("and again", a:receive(pattern))
      a:settimeout(nil, timeout[2])
      b:send("de")
      b:close()
      note("then ends", a:receive(pattern))
    end
  end
end)

case("timeouts", function()
  local a, b = pair()
  note("at first", a:gettimeout())
  note("set", a:settimeout(2.5), a:settimeout("7", "t"), a:gettimeout())
  note("unset", a:settimeout(-1), a:settimeout(nil, "t"), a:gettimeout())
  note("bad", (pcall(a.settimeout, a, 1, "x")), (pcall(a.settimeout, a, {})))
  for _, modes in ipairs { { 0.05, PATIENCE }, { PATIENCE, 0.05 } } do
    a:settimeout(modes[1], "b")
    a:settimeout(modes[2], "t")
    local start = socket.gettime()
    note("the shorter holds", a:receive())
    local taken = socket.gettime() - start
    note("for that long", taken > 0.04, taken < PATIENCE / 2)
  end
  b:close()
  note("the clock", math.abs(socket.gettime() - os.time()) < PATIENCE, socket.sleep(0.001))
end)

case("send", function()
  local a, b = pair()
  note("all", a:send("hello"))
  note("from", a:send("hello", 3))
  note("range", a:send("hello", 2, 4))
  note("negative", a:send("hello", -3, -2))
  note("beyond", a:send("hello", -30, 30))
  note("nothing", a:send(""))
  note("empty range", a:send("hello", 4, 2))
  note("number", a:send(42))
  note("table", (pcall(a.send, a, {})))
  note("shutdown", a:shutdown("send"))
  note("received", b:receive("*a"))
  note("after shutdown", a:send("x"))
  note("other way", b:send("back\n"), a:receive())
  note("bad mode", (pcall(a.shutdown, a, "up")))
end)

case("a send that times out can be taken up where it stopped", function()
  local a, b = pair()
  local text, pieces = ("0123456789abcdef"):rep(2 ^ 20), {}
  a:settimeout(BRIEFLY)
  b:settimeout(0)
  local done, message, last = a:send(text)
  note("full", done, message, last > 0 and last < #text)
  a:settimeout(0)
  while not done do
    pieces[#pieces + 1] = select(3, b:receive("*a"))
    done, message, last = a:send(text, last + 1)
    assert(done or message == "timeout")
  end
  a:close()
  b:settimeout(PATIENCE)
  note("intact", done == #text, b:receive("*a", table.concat(pieces)) == text)
end)

case("closing", function()
  local a, b = pair()
  note("linger", b:setoption("linger", { on = true, timeout = 0 }))
  note("close", b:close(), b:close(), b:getfd())
  note("reset", a:receive())
  note("send after a reset", a:send("x"))
  note("own receive", b:receive())
  note("own send", b:send("x"))
  note("own name", b:getsockname())
  note("own peer", b:getpeername())
  note("own option", b:setoption("keepalive", true))
end)

case("masters, servers and clients", function()
  local server = socket.tcp()
  note("new", class(server), (pcall(server.receive, server)), (pcall(server.accept, server)))
  note("bind", server:bind(HOST, 0))
  local host, port, family = server:getsockname()
  note("name", host, family, server:getfamily())
  note("listen", server:listen(5))
  note("server", class(server), port_of(server) == port, (pcall(server.send, server, "x")))
  note("in use", socket.bind(HOST, port))
  server:settimeout(0)
  note("no one", server:accept())
  server:settimeout(BRIEFLY)
  note("no one still", server:accept())
  server:settimeout(PATIENCE)

  local client = socket.tcp()
  note("source", client:bind("127.0.0.2", 0))
  local source = port_of(client)
  note("connect", client:connect(HOST, tostring(port)))
  local accepted = server:accept()
  local peer, peer_port, peer_family = accepted:getpeername()
  note("peer", peer, type(peer_port), tonumber(peer_port) == tonumber(source), peer_family)
  note("classes", class(client), class(accepted), accepted:gettimeout())
  note("by name", class(socket.connect4("localhost", port)))
  note("refused", socket.connect(UNSERVED, port))
  note("refused master", socket.tcp():connect(UNSERVED, port))
  note("close", server:close())
  note("accept when closed", server:accept())
  note("no name", socket.connect("", port))
  note("bad port", socket.connect(HOST, "no-such-service"))
end)

case("a connect with no timeout goes on", function()
  local server, client = assert(socket.bind(HOST, 0)), socket.tcp()
  local port = port_of(server)
  client:settimeout(0)
  note("begin", client:connect(HOST, port))
  note("writable", select(2, socket.select(nil, { client }, PATIENCE))[1] == client)
  note("no error", client:getoption("error"))
  note("finish", client:connect(HOST, port))
  note("again", client:connect(HOST, port))
  note("send", client:send("x\n"), server:accept():receive())
  client = socket.tcp()
  client:settimeout(0)
  note("begin", client:connect(UNSERVED, port))
  socket.select(nil, { client }, PATIENCE)
  note("refused", client:connect(UNSERVED, port))
  server:close()
end)

case("options", function()
  local a = pair()
  for _, name in ipairs { "keepalive", "tcp-nodelay", "reuseaddr" } do
    note(
      name,
      a:setoption(name, true),
      a:getoption(name),
      a:setoption(name, false),
      a:getoption(name)
    )
  end
  note("buffer", a:setoption("send-buffer-size", 20000), a:getoption("send-buffer-size"))
  note("unknown", (pcall(a.setoption, a, "colour", true)), (pcall(a.setoption, a, "keepalive", 1)))
  local port = 0
  local function shared()
    local server = socket.tcp4()
    note("reuseport", server:setoption("reuseport", true), server:bind(HOST, port), server:listen())
    port = port_of(server)
    return server
  end
  local first, second = shared(), shared()
  note("both", first:close(), second:close())
end)

case("select", function()
  local a, b = holding("one\ntwo\n")
  local readable, writable, message = socket.select({ b, a }, { b }, PATIENCE)
  note(
    "ready",
    #readable,
    readable[1] == a,
    readable[a],
    readable[b],
    #writable,
    writable[b],
    message
  )
  a:receive()
  note("buffered", socket.select({ a }, nil, 0)[1] == a)
  a:receive()
  readable, writable, message = socket.select({ a, b }, nil, BRIEFLY)
  note("none", #readable, #writable, message)
  note("nothing", socket.select(nil, nil, 0))
  local server = assert(socket.bind(HOST, 0))
  local client = assert(socket.connect(HOST, port_of(server)))
  note("listener", socket.select({ a, server }, {}, PATIENCE)[1] == server, class(server:accept()))
  client:close()
  b:close()
  local foreign = {
    getfd = function()
      return a:getfd()
    end,
  }
  note("closed and foreign", socket.select({ b, foreign }, nil, PATIENCE)[1] == foreign)
end)

case("UDP", function()
  local server, client = socket.udp(), socket.udp()
  note("bind", class(server), server:setsockname(HOST, 0))
  local port = port_of(server)
  note("name", (server:getsockname()), select(3, server:getsockname()))
  note("in use", socket.udp():setsockname(HOST, port))
  server:settimeout(0)
  note("nothing", server:receivefrom())
  server:settimeout(BRIEFLY)
  note("nothing still", server:receive())
  server:settimeout(PATIENCE)
  note("peer", client:setpeername(HOST, port), class(client), (client:getpeername()))
  note("send", client:send("ping"))
  local data, host, from = server:receivefrom()
  note("from", data, host, from == tonumber(port_of(client)))
  note("sendto", server:sendto("pong", host, from))
  note("cut", client:receive(2))
  note("empty", client:send(""), server:receive())
  note("long", client:send(("x"):rep(9000)), server:receive())
  note("too long", client:send(("x"):rep(70000)))
  note(
    "wrong class",
    (pcall(server.send, server, "x")),
    (pcall(client.sendto, client, "x", HOST, port))
  )
  note("a name", server:sendto("x", "localhost", from))

  local bound = socket.udp()
  note("bound, then peer", bound:setsockname(HOST, 0), bound:setpeername(HOST, port))
  note(
    "a stranger",
    client:setpeername("*"),
    class(client),
    client:sendto("no", HOST, port_of(bound))
  )
  note("the peer", server:sendto("yes", HOST, port_of(bound)), bound:receive())

  client = socket.udp()
  client:setpeername(HOST, port)
  note("close", server:close(), client:send("x"))
  note("refused", client:receive())
  note("closed", server:sendto("x", HOST, port))
end)

case("Unix sockets", function()
  local unix, path = require "socket.unix", os.tmpname()
  os.remove(path)
  local server, client = unix.stream(), unix()
  note("missing", unix():connect(path))
  note("server", server:bind(path), server:listen(), class(server), server:getsockname() == path)
  note("client", client:connect(path), class(client), client:send("hi\n"))
  note("line", server:accept():receive())
  server:close()
  os.remove(path)
end)

case("try and protect", function()
  local finalized = 0
  local try = socket.newtry(function()
    finalized = finalized + 1
  end)
  note("passes", try(1, nil, 3))
  note(
    "returns",
    socket.protect(function(...)
      return ...
    end)(1, nil, 3)
  )
  note(
    "fails",
    socket.protect(function()
      try(nil, "why", 3)
    end)()
  )
  note(
    "false",
    socket.protect(function()
      socket.try(false)
    end)()
  )
  note("finalized", finalized)
  note(
    "other errors",
    pcall(socket.protect(function()
      error("boom", 0)
    end))
  )
  note(
    "tables",
    pcall(socket.protect(function()
      error({ "mine" })
    end))
  )
  note("unprotected", select(2, pcall(socket.try, nil, "why"))[1])
  note("skip", socket.skip(2, "a", "b", "c", nil))
  note("skip all", socket.skip(2, nil))
end)

case("sources and sinks", function()
  local a, b = pair()
  local text, first, rest = ("x"):rep(5000), {}, {}
  note("keep-open", ltn12.pump.all(ltn12.source.string(text), socket.sink("keep-open", a)))
  note("close", ltn12.pump.all(ltn12.source.string(text), socket.sink("close-when-done", a)))
  note("by-length", ltn12.pump.all(socket.source("by-length", b, 3000), (ltn12.sink.table(first))))
  note("until-closed", ltn12.pump.all(socket.source(b), (ltn12.sink.table(rest))))
  note("sizes", #first, #table.concat(first), #rest, #table.concat(rest), b:getfd())
  note("unknown", (pcall(socket.source, "other", b)))
end)

case("names", function()
  note("toip", (socket.dns.toip(HOST)), (socket.dns.toip("localhost")))
  local first = socket.dns.getaddrinfo(HOST)[1]
  note("getaddrinfo", first.family, first.addr)
  note("no name", socket.dns.getaddrinfo(""))
  note("ours", socket.dns.gethostname())
  note("constants", socket._VERSION, socket._SOCKETINVALID, socket._DATAGRAMSIZE, socket.BLOCKSIZE)
end)

--- Makes both handshakes in one thread, by turns. Returns the two ends, and the client's outcome.
local function secured_pair(client_parameters, server_parameters)
  local plain, accepted = pair()
  client_parameters.mode, client_parameters.protocol = "client", "any"
  server_parameters.mode, server_parameters.protocol = "server", "any"
  server_parameters.certificate = CERTIFICATES .. "server.pem"
  server_parameters.key = CERTIFICATES .. "server.key"
  local client = assert(ssl.wrap(plain, client_parameters))
  local server = assert(ssl.wrap(accepted, assert(ssl.newcontext(server_parameters))))
  note("the plain one", plain:getfd(), plain:receive())
  client:sni("localhost")
  client:settimeout(0)
  server:settimeout(0)
  note("begin", client:dohandshake())
  note("want", client:want())
  local done, message, server_done
  repeat
    socket.sleep(0.001)
    server_done = server:dohandshake()
    done, message = client:dohandshake()
  until done and server_done or not done and message ~= "wantread"
  return client, server, done
end

case("TLS", function()
  local client, server, done = secured_pair(
    { verify = "peer", cafile = CERTIFICATES .. "root.pem", alpn = { "h2", "http/1.1" } },
    { alpn = { "http/1.1" } }
  )
  note("done", done, client:dohandshake(), class(client), client:getpeerverification())
  note("settled", client:getalpn(), server:getsniname(), client:info("protocol"))
  note("nothing", client:receive())
  note("send", server:send("one\r\ntw"))
  client:settimeout(PATIENCE)
  note("line", client:receive())
  note("dirty", client:dirty())
  client:settimeout(BRIEFLY)
  note("partial", client:receive())
  note("send", server:send("last"))
  note("close", server:close())
  client:settimeout(PATIENCE)
  note("end", client:receive())
  note("own", server:receive())
  note("own", server:send("x"))
end)

case("TLS verification", function()
  note(
    "untrusted",
    select(3, secured_pair({ verify = "peer", cafile = CERTIFICATES .. "self.pem" }, {}))
  )
  local client, _, done = secured_pair({ verify = "none" }, {})
  note("not asked for", done, (client:getpeerverification()))
  local _, server = secured_pair(
    { certificate = CERTIFICATES .. "client.pem", key = CERTIFICATES .. "client.key" },
    { verify = { "peer", "fail_if_no_peer_cert" }, cafile = CERTIFICATES .. "root.pem" }
  )
  note("a client's", server:getpeerverification())
  note("bad protocol", ssl.newcontext { mode = "client", protocol = "sslv1" })
  note("bad flag", ssl.newcontext { mode = "client", protocol = "any", verify = "all" })
  note(
    "no file",
    (ssl.newcontext { mode = "server", protocol = "any", certificate = "none", key = "none" })
  )
end)

io.write(is_ours and require("coweave").run(transcript.run, cases) or transcript.run(cases))
