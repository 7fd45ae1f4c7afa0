-- UDP, addresses, options and descriptors from elsewhere.
local check = require "check"
local cw = require "coweave"
local task, equal, list, raises = check.task, check.equal, check.list, check.raises

task("datagrams keep their bounds, empty and large ones too, and name their sender", function()
  local server = assert(cw.udp_bind())
  local client = assert(cw.udp_connect(server:local_address()))
  for _, data in ipairs { "a\0b", "", ("x"):rep(60000) } do
    assert(client:send(data))
    local received, host, port = server:recv()
    equal(list(received == data, host, port), list(true, client:local_address()))
    assert(server:send("reply", host, port))
    equal(client:recv(), "reply")
  end
  equal(select(3, client:send(("x"):rep(70000))), cw.EMSGSIZE)
  local _, port = client:local_address()
  raises("IP address expected", server.send, server, "x", "localhost", port)
  assert(server:shutdown("r"))
  equal(select(3, server:recv()), cw.ECLOSED)
end)

task("a write to a pipe with no reader fails, and the process lives", function()
  local reader, writer = assert(cw.pipe())
  reader:close()
  equal(select(3, writer:write("x")), cw.EPIPE)
end)

task("each end of a connection knows both addresses", function()
  local listener = assert(cw.listen("127.0.0.1"))
  local client = assert(cw.connect(listener:local_address()))
  equal(list(client:peer_address()), "127.0.0.1 " .. listener:port())
  equal(list(assert(listener:accept()):peer_address()), list(client:local_address()))
  equal(cw.resolve("127.0.0.1")[1], "127.0.0.1")
  check.contains(table.concat(assert(cw.resolve("localhost")), " "), "127.0.0.1")
end)

task("an option reads back as it was set", function()
  local client, udp = check.pair(), assert(cw.udp_bind())
  for name, value in pairs { no_delay = false, reset_on_close = true } do
    assert(client:get_option(name) ~= value and client:set_option(name, value))
    equal(client:get_option(name), value)
  end
  assert(udp:set_option("recv_buffer", 8192) and udp:get_option("recv_buffer") >= 8192)
  raises("one of", client.get_option, client, "nodelay")
  raises("boolean expected", client.set_option, client, "no_delay", 1)
  raises("out of range", client.set_option, client, "keep_alive", -1)
  equal(select(3, assert(cw.pipe()):get_option("no_delay")), cw.ENOTSOCK)
end)

task("a wait on descriptors says which sides are ready, and takes nothing", function()
  local near, far = assert(cw.stream_pair())
  equal(cw.fd_wait(near:fd(), "rw"), "w")
  far:write("x")
  equal(cw.fd_wait(near:fd(), "rw"), "rw")
  local ready = cw.fd_wait_many {
    { fd = far:fd(), events = "r" },
    { fd = near:fd(), events = "r" },
  }
  equal(list(ready[1], ready[2], near:read()), "false r x")
end)

task("a descriptor that is not open is a failure", function()
  local absent = 2 ^ 31 - 1
  equal(select(3, cw.fd_wait(absent, "r")), cw.EBADF)
  equal(select(3, cw.fd_wait_many { { fd = absent, events = "r" } }), cw.EBADF)
  equal(select(3, cw.stream_adopt(absent)), cw.EBADF)
end)

task("an adopted descriptor is a copy, which outlives the original", function()
  local function adopted(adopt, original)
    return cw.with(original, function() return assert(adopt(original:fd())) end)
  end
  local listener = adopted(cw.listener_adopt, assert(cw.listen()))
  local client = adopted(cw.stream_adopt, assert(cw.connect(listener:local_address())))
  client:write("hello")
  equal(assert(listener:accept()):read(), "hello")
  local udp = adopted(cw.udp_adopt, assert(cw.udp_bind()))
  udp:send("self", udp:local_address())
  equal(udp:recv(), "self")
  raises("another kind", cw.udp_adopt, client:fd())
end)

task("a connection comes from the source address that it asks for", function()
  local listener = assert(cw.listen("127.0.0.1"))
  local client = assert(cw.connect("localhost", listener:port(), { source_host = "127.0.0.2" }))
  equal((assert(listener:accept()):peer_address()), "127.0.0.2")
  client:close()
  local port = cw.with(assert(cw.listen("0.0.0.0")), function(l) return l:port() end)
  client = assert(cw.connect("127.0.0.1", listener:port(), { source_port = port }))
  equal(list(client:local_address()), "127.0.0.1 " .. port)
  local _, message, code = cw.connect("127.0.0.1", listener:port(), { source_host = "::1" })
  equal(code, cw.EAFNOSUPPORT)
  check.contains(message, "from [::1]:0")
  raises("IP address expected", cw.connect, "127.0.0.1", listener:port(), { source_host = "me" })
end)
