-- The module `coweave.socket`: LuaSocket's interface on coweave's waits, with LuaSec's `wrap`.
local cw = require "coweave"
local except = require "coweave.socket.except"
local native = require "coweave.compat.native"
local object = require "coweave.socket.object"
local ssl = require "coweave.socket.ssl"
local tcp = require "coweave.socket.tcp"
local udp = require "coweave.socket.udp"

local socket = {
  _VERSION = "LuaSocket 3.0.0", -- as LuaSocket 3.1 says too; libraries test it
  _DATAGRAMSIZE = udp.DATAGRAM_SIZE,
  _SETSIZE = 1024,
  _SOCKETINVALID = -1,
  dns = {},
  gettime = native.wall_clock,
  newcontext = ssl.newcontext,
  newtry = except.newtry,
  protect = except.protect,
  select = require "coweave.socket.select",
  try = except.newtry(),
  unix = setmetatable({ stream = tcp.new_unix, tcp = tcp.new_unix }, { __call = tcp.new_unix }),
  wrap = ssl.wrap,
}
require "coweave.socket.ltn12"(socket)

--- Returns `sock` if a step in opening it succeeded. Otherwise closes it, and returns the failure.
local function unless_failed(sock, ok, message)
  if ok then return sock end
  sock:close()
  return nil, message
end

function socket.connect(host, port, local_host, local_port, family)
  local sock = tcp.new(family ~= "unspec" and family or nil)
  if local_host then
    local bound, message = unless_failed(sock, sock:bind(local_host, local_port or 0))
    if not bound then return nil, message end
  end
  return unless_failed(sock, sock:connect(host, port))
end

function socket.bind(host, port, backlog)
  local sock = tcp.new()
  local bound, message = unless_failed(sock, sock:bind(host, port))
  if not bound then return nil, message end
  return unless_failed(sock, sock:listen(backlog))
end

for suffix, family in pairs { [""] = false, ["4"] = "inet", ["6"] = "inet6" } do
  socket["tcp" .. suffix] = function()
    return tcp.new(family or nil)
  end
  socket["udp" .. suffix] = function()
    return udp.new(family or nil)
  end
  if family then
    socket["connect" .. suffix] = function(host, port, local_host, local_port)
      return socket.connect(host, port, local_host, local_port, family)
    end
  end
end

function socket.sleep(seconds)
  cw.sleep(object.argument(seconds, "number", 1, "sleep"))
end

function socket.skip(count, ...)
  return select(count + 1, ...)
end

socket.dns.gethostname = native.host_name

function socket.dns.getaddrinfo(host)
  local addresses, message, code = object.resolve(object.argument(host, "string", 1, "getaddrinfo"))
  if not addresses then return nil, object.explain(message, code) end
  for i, address in ipairs(addresses) do
    addresses[i] = { family = object.family_of(address), addr = address }
  end
  return addresses
end

function socket.dns.toip(host)
  local addresses = object.resolve(object.argument(host, "string", 1, "toip"), "inet")
  if not addresses then return nil, "host not found" end
  return addresses[1], { name = host, alias = {}, ip = addresses }
end

--- Makes `require` give this module to the libraries that ask for LuaSocket's or LuaSec's.
function socket.install()
  local modules = {
    socket = socket,
    ["socket.core"] = socket,
    ["socket.unix"] = socket.unix,
    ssl = socket,
  }
  for name, module in pairs(modules) do
    if package.loaded[name] and package.loaded[name] ~= module then
      error(
        ("'%s' is loaded already, and would block every task: install before requiring it"):format(
          name
        ),
        2
      )
    end
  end
  for name, module in pairs(modules) do
    package.loaded[name] = module
  end
  return socket
end

return socket
