-- The module coweave.tls. CERTIFICATES names the folder that `make-certificates` has filled.
local check = require "check"
local cw = require "coweave"
local tls = require "coweave.tls"

local function path(name)
  return assert(os.getenv("CERTIFICATES")) .. "/" .. name
end

local function contents(name)
  local file = assert(io.open(name))
  local text = file:read("*a")
  file:close()
  return text
end

local function as(name, options)
  options = options or {}
  options.certificate, options.key = path(name .. ".pem"), path(name .. ".key")
  return assert(tls.config(options))
end

local trusting = assert(tls.config { roots = path "root.pem" })

--- Returns the results of both handshakes, as two lists.
local function shake(ours, host, theirs)
  local a, b = check.pair()
  local client, server
  cw.group(function(g)
    g:spawn(function() client = { tls.connect(a, host, ours) } end)
    server = { tls.accept(b, theirs) }
  end)
  return client, server
end

local function fetch(port, target)
  local plain = assert(cw.connect("127.0.0.1", port))
  return cw.with(assert(tls.connect(plain, "localhost", trusting)), function(stream)
    assert(stream:write("GET ", target, " HTTP/1.0\r\n\r\n"))
    local lines = {}
    for line in stream:lines() do lines[#lines + 1] = line end
    return table.concat(lines, "|")
  end)
end

check.task("many tasks fetch over HTTPS, all connected at once", function()
  local listener, config = assert(cw.listen("127.0.0.1", 0)), as "server"
  local count = check.is_windows and 100 or 500 -- Wine is slow.
  local arrived, answered, all_here = 0, 0, cw.event()
  local function serve(stream)
    local target = stream:read_line():match("^GET (%S+)")
    check.equal(stream:read_line(), "")
    arrived = arrived + 1
    if arrived == count then all_here:set() end
    all_here:wait()
    assert(stream:write("HTTP/1.0 200 OK\r\n\r\n", target))
  end
  cw.group(function(g)
    for i = 1, count do
      g:spawn(function()
        check.equal(fetch(listener:port(), "/" .. i), "HTTP/1.0 200 OK||/" .. i)
        answered = answered + 1
      end)
    end
    for _ = 1, count do
      g:spawn(function(plain)
        cw.with(assert(tls.accept(plain, config)), serve)
      end, assert(listener:accept()))
    end
  end)
  listener:close()
  check.equal(answered, count)
end)

check.task("a writer of the plain stream sends nothing after the handshake", function()
  local a, b = check.pair()
  local writer, client, server = a:writer(), nil, nil
  cw.group(function(g)
    g:spawn(function() client = assert(tls.connect(a, "localhost", trusting)) end)
    server = assert(tls.accept(b, as "server"))
  end)
  check.equal(select(3, writer:write("in the clear\n")), cw.ECLOSED)
  check.equal(select(3, writer:flush()), cw.ECLOSED)
  assert(client:write("secured\n"))
  check.equal(server:read_line(), "secured")
end)

check.task("info tells what was settled", function()
  local client, server = shake(
    as("client", { roots = path "root.pem", protocols = { "h2", "http/1.1" } }),
    "www.other.test",
    as("server", {
      other_identities = { { certificate = path "other.pem", key = path "other.key" } },
      roots = path "root.pem", client_certificates = "required", protocols = { "http/1.1" },
    }))
  local ours, theirs = tls.info(client[1]), tls.info(server[1])
  check.equal(check.list(ours.version, ours.protocol, ours.server_name), "TLSv1.3 http/1.1 nil")
  check.equal(theirs.server_name, "www.other.test")
  check.contains(ours.peer_certificate, "*.other.test")
  check.contains(theirs.peer_certificate, "client")
  check.equal(tls.info((check.pair())), nil)
end)

check.task("a failed handshake returns nil, a message and a code", function()
  local client, server = shake(trusting, "localhost", as "expired")
  check.equal(check.list(client[1], client[2], client[3]),
    "nil localhost: the peer's certificate has expired " .. tls.EEXPIRED)
  check.equal(server[3], tls.EREFUSED)
  check.contains(shake(trusting, "elsewhere", as "server")[2], "wrong name")
  check.equal(shake(trusting, "localhost", as "self")[3], tls.EUNTRUSTED)
  assert(shake(tls.config { insecure_no_verify = true }, "elsewhere", as "self")[1])
  for wanted, code in pairs { required = tls.ENOCERTIFICATE, optional = false } do
    local config = as("server", { roots = path "root.pem", client_certificates = wanted })
    check.equal(select(2, shake(trusting, "localhost", config))[3], code or nil)
  end
end)

check.task("a configuration takes PEM text, and names what it cannot use", function()
  local text = tls.config { certificate = contents(path "combined.pem"), pem_text = true }
  assert(shake(trusting, "localhost", text)[1])
  local none, message, code = tls.config { roots = path "absent.pem" }
  check.equal(check.list(none, code), "nil " .. tls.ECONFIG)
  check.contains(message, check.is_windows and "(os error 2)" or 'absent.pem": No such file')
  check.raises("root", tls.config, { root = path "root.pem" })
  check.raises("'key' needs 'certificate'", tls.config, { key = path "server.key" })
  check.raises("'certificate' is missing", tls.config, { other_identities = { {} } })
  check.raises("client_certificates", tls.config, { client_certificates = true })
end)

check.task("a handshake takes the connection, and a cancelled one closes it", function()
  local a, b = check.pair()
  check.cancel(tls.accept, a, as "server")
  check.raises("closed stream", a.read, a)
  check.equal(check.list(b:read()), "nil")
end)

check.task("misuse leaves the connection with its owner", function()
  local a, b = check.pair()
  local closed = as "server"
  closed:close()
  check.raises("closed TLS configuration", tls.connect, a, "localhost", closed)
  check.raises("TLS configuration expected", tls.connect, a, "localhost", {})
  check.raises("string expected", tls.connect, a)
  assert(a:write("still here\n"))
  check.equal(b:read_line(), "still here")
end)

check.task("a handshake outlives its configuration and a collection", function()
  local a, b = check.pair()
  local config = as "server"
  cw.group(function(g)
    g:spawn(function() check.equal(assert(tls.accept(b, config)):read_line(), "hello") end)
    cw.pause()
    config:close()
    check.collect()
    assert(assert(tls.connect(a, "localhost", trusting)):write("hello\n"))
  end)
end)

check.test("the annotations name all that the module has", function()
  local text, declared = contents "lua_bridge/types/coweave/tls.lua", {}
  for name in text:gmatch("function tls%.(%w+)") do declared[name] = true end
  for name in text:gmatch("@field (%u+) ") do declared[name] = true end
  check.equal(check.names(declared), check.names(tls))
end)
