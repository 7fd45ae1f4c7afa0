-- Where `wrap` of coweave.socket promises more than LuaSec's, or cannot be compared with it.
local check = require "check"
local cw = require "coweave"
local socket = require "coweave.socket"
local task, equal, contains, list = check.task, check.equal, check.contains, check.list

local FILES = assert(os.getenv "CERTIFICATES") .. "/"
local VERIFYING = { mode = "client", verify = "peer", cafile = FILES .. "root.pem" }

local function serving(name)
  return { mode = "server", certificate = FILES .. name .. ".pem", key = FILES .. name .. ".key" }
end

local function pair()
  return cw.with(assert(socket.bind("127.0.0.1", 0)), function(server)
    local client = assert(socket.connect(server:getsockname(), (select(2, server:getsockname()))))
    return client, assert(server:accept())
  end)
end

--- Returns the outcome of the client's handshake, and both ends.
local function shake(server_parameters, name)
  local plain, accepted = pair()
  local client = assert(socket.wrap(plain, VERIFYING))
  local server = assert(socket.wrap(accepted, server_parameters))
  if name then client:sni(name) end
  return cw.group(function(g)
    g:spawn(server.dohandshake, server)
    return list(client:dohandshake()), client, server
  end)
end

task("a verifying client checks the name it gave, or else the host it connected to", function()
  equal(shake(serving "server"), "true")
  equal(shake(serving "other", "www.other.test"), "true")
  contains(shake(serving "other"), "name")
  contains(shake(serving "server", "www.other.test"), "name")
  contains(shake(serving "expired"), "expired")
end)

task("a server with several certificates shows the one that is asked for", function()
  local both = { mode = "server", certificates = { serving "server", serving "other" } }
  equal(shake(both, "localhost"), "true")
  equal(shake(both, "www.other.test"), "true")
end)

task("bytes that came in the clear are never read as secured", function()
  local client, server = pair()
  assert(server:send("220 go ahead\r\nforged\r\n"))
  equal(client:receive(), "220 go ahead")
  equal(list(socket.wrap(client, VERIFYING)), "nil unread data precedes the TLS handshake")
end)

task("select and a timeout of 0 see the records that a connection has read ahead", function()
  local _, client, server = shake(serving "server")
  for i = 1, 3 do
    assert(server:send(i .. "\n"))
  end
  client:settimeout(0)
  for i = 1, 3 do
    local line, _, partial = nil, nil, ""
    while not line do
      assert(socket.select({ client }, nil, 60)[1])
      line, _, partial = client:receive("*l", partial)
    end
    equal(line, tostring(i))
  end
end)

task("a handshake that times out says so, and closes the connection", function()
  local plain, silent = pair()
  local client = assert(socket.wrap(plain, VERIFYING))
  client:settimeout(0.01)
  equal(list(client:dohandshake()), "false wantread")
  equal(list(client:dohandshake()), "false closed")
  equal(list(client:send("x")), "nil closed 0")
  silent:settimeout(60)
  assert(select(2, silent:receive("*a")) ~= "timeout")
end)

task("a send that is resumed after a timeout repeats no byte", function()
  local client, server = select(2, shake(serving "server"))
  local text, pieces = ("0123456"):rep(3 * 1024 * 1024), {}
  client:settimeout(0.3) -- Time enough to fill the sockets, and to wait with a record in hand.
  local all, _, sent = client:send(text)
  assert(not all)
  cw.group(function(g)
    g:spawn(function()
      client:settimeout(nil)
      assert(client:send(text, sent + 1))
      assert(client:send("end"))
    end)
    pieces[1], pieces[2] = assert(server:receive(#text)), assert(server:receive(3))
  end)
  assert(pieces[1] == text)
  equal(pieces[2], "end")
end)

task("a send reports its last byte only once that has gone out", function()
  local client, server = select(2, shake(serving "server"))
  local piece, total = ("x"):rep(10000), 0
  client:settimeout(0.05)
  local all, _, sent
  repeat
    all, _, sent = client:send(piece)
    total = total + #piece
  until not all
  assert(sent < #piece)
  cw.group(function(g)
    g:spawn(function()
      client:settimeout(nil)
      equal(client:send(piece, sent + 1), #piece)
      client:close()
    end)
    equal(#assert(server:receive("*a")), total)
  end)
end)

task("a Unix socket can be secured", function()
  local path, server, client = check.unused_path(), socket.unix(), socket.unix()
  assert(server:bind(path) and server:listen() and client:connect(path))
  local accepted = assert(socket.wrap(assert(server:accept()), serving "server"))
  client = assert(socket.wrap(client, { mode = "client" }))
  server:close()
  equal(
    list(cw.gather {
      function()
        return accepted:dohandshake()
      end,
      function()
        return client:dohandshake()
      end,
    }[2]),
    "true"
  )
end)

task("a mode that is neither client nor server is refused", function()
  equal(list(socket.newcontext { mode = "both" }), "nil invalid mode (both)")
end)

task("nothing is sent before the handshake", function()
  equal(list(assert(socket.wrap(pair(), VERIFYING)):send("secret")), "nil closed 0")
end)

task("what would weaken verification if it were passed over is refused", function()
  contains(
    list(socket.newcontext { mode = "client", verify = "peer", capath = FILES }),
    "nil capath"
  )
  contains(list(socket.newcontext { mode = "client", verifyext = { "crl_check" } }), "nil DANE")
end)
