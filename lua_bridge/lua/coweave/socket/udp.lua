-- LuaSocket's UDP objects. One opens its socket when it binds, chooses a peer or first sends.
local cw = require "coweave"
local object = require "coweave.socket.object"
local options = require "coweave.socket.options"
local waits = require "coweave.compat.waits"

local udp, methods = {}, {}
local argument, explain = object.argument, object.explain
local UNCONNECTED, CONNECTED

-- What LuaSocket keeps of a datagram, unless it is given a size.
udp.DATAGRAM_SIZE = 8192

object.add_timeouts(methods)
options.add_methods(methods, function(self)
  return self.handle
end)

--- Makes a newly opened socket the object's. Returns 1, or LuaSocket's failure.
local function attach(self, handle, message, code)
  if handle then
    handle, message, code = options.apply(self, handle)
  end
  if not handle then return nil, explain(message, code) end
  if self.is_closed or self.handle then -- another task got here while a name was looked up
    handle:close()
    return nil, "closed"
  end
  self.handle, self.family = handle, object.family_of((handle:local_address()))
  return 1
end

local function close_handle(self)
  local handle = self.handle
  self.handle = nil
  if handle then handle:close() end
end

function methods:setsockname(host, port)
  object.expect(self, "setsockname", UNCONNECTED)
  host = argument(host, "string", 1, "setsockname")
  local number, message = object.port(argument(port, "string", 2, "setsockname"))
  if not number then return nil, message end
  if self.handle then return nil, "Invalid argument" end
  return attach(self, object.open(host, self.family, cw.udp_bind, number))
end

local function ensure_bound(self, family)
  if self.handle or self.is_closed then return 1 end
  return attach(self, cw.udp_bind(object.any_address(self.family or family), 0))
end

local function forget_peer(self)
  local is_connected = self.peer and not self.filters and self.handle
  self.peer, self.filters = nil, nil
  setmetatable(self, UNCONNECTED)
  if not is_connected then return 1 end
  local _, port = self.handle:local_address()
  close_handle(self)
  return attach(self, cw.udp_bind(object.any_address(self.family), port))
end

function methods:setpeername(host, port)
  host = argument(host, "string", 1, "setpeername")
  if host == "*" then return forget_peer(self) end
  local number, message = object.port(argument(port, "string", 2, "setpeername"))
  if not number then return nil, message end
  local addresses, failure, code = object.resolve(host, self.family)
  if not addresses then return nil, explain(failure, code) end
  local ok = 1
  if self.peer then
    ok, message = forget_peer(self)
  end
  -- The module connects only a new socket. One that is bound picks out the peer's datagrams.
  self.filters = self.handle ~= nil
  if ok and not self.filters then
    ok, message = attach(self, cw.udp_connect(addresses[1], number))
  end
  if not ok then return nil, message end
  self.peer = { host = addresses[1], port = number }
  setmetatable(self, CONNECTED)
  return 1
end

local function send(handle, ...)
  return handle:send(...)
end

local function send_datagram(self, data, host, port)
  local seconds = object.start_clock(self)()
  local ok, message, code = waits.transfer(self, "writable", seconds, send, data, host, port)
  if ok then return #data end
  return nil, code == cw.ECLOSED and "refused" or explain(message, code)
end

function methods:send(data)
  object.expect(self, "send", CONNECTED)
  local to = self.filters and self.peer or {}
  return send_datagram(self, argument(data, "string", 1, "send"), to.host, to.port)
end

function methods:sendto(data, host, port)
  object.expect(self, "sendto", UNCONNECTED)
  data, host = argument(data, "string", 1, "sendto"), argument(host, "string", 2, "sendto")
  local number, message = object.port(argument(port, "string", 3, "sendto"))
  if not number then return nil, message end
  if not object.is_numeric(host) then return nil, "Name or service not known" end
  local ok, failure = ensure_bound(self, object.family_of(host))
  if not ok then return nil, failure end
  return send_datagram(self, data, host, number)
end

local function recv(handle)
  return handle:recv()
end

local function receive_datagram(self, size)
  local ok, message = ensure_bound(self)
  if not ok then return nil, message end
  local time_left = object.start_clock(self)
  while true do
    local data, host, port = waits.transfer(self, "readable", time_left(), recv)
    if not data then return nil, explain(host, port) end
    if not self.filters or host == self.peer.host and port == self.peer.port then
      return data:sub(1, math.floor(size)), host, port
    end
  end
end

function methods:receive(size)
  local data, message =
    receive_datagram(self, argument(size or udp.DATAGRAM_SIZE, "number", 1, "receive"))
  if data then return data end
  return nil, message
end

function methods:receivefrom(size)
  object.expect(self, "receivefrom", UNCONNECTED)
  return receive_datagram(self, argument(size or udp.DATAGRAM_SIZE, "number", 1, "receivefrom"))
end

function methods:close()
  self.is_closed = true
  close_handle(self)
  return 1
end

function methods.dirty()
  return false
end

function methods:getfd()
  return self.handle and self.handle:fd() or -1
end

function methods:getfamily()
  return self.family == "inet6" and "inet6" or "inet4"
end

function methods:getsockname()
  if self.is_closed then return nil, "Bad file descriptor" end
  if not self.handle then return object.address(object.any_address(self.family), 0) end
  return object.address(self.handle:local_address())
end

function methods:getpeername()
  object.expect(self, "getpeername", CONNECTED)
  return object.address(self.peer.host, self.peer.port)
end

UNCONNECTED = object.class("udp{unconnected}", methods)
CONNECTED = object.class("udp{connected}", methods)

local function select_case(self, side)
  return self.handle and waits.descriptor_case(self.handle, side)
end

--- `family` is "inet", "inet6", or nil for either.
function udp.new(family)
  return object.new(UNCONNECTED, {
    family = family,
    options = {},
    case = waits.descriptor_case,
    select_case = select_case,
  })
end

return udp
