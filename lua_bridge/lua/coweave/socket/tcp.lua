-- LuaSocket's TCP objects, and its Unix stream objects, which differ only in their addresses. One
-- starts as a master, and becomes a client when it connects or a server when it listens.
local cw = require "coweave"
local Connection = require "coweave.compat.connection"
local object = require "coweave.socket.object"
local options = require "coweave.socket.options"
local stream = require "coweave.socket.stream"
local waits = require "coweave.compat.waits"

local tcp, methods = {}, {}
local argument, explain = object.argument, object.explain

-- Each has the classes `master`, `client` and `server`.
local TCP, UNIX = {}, {}

for name, method in pairs(stream.methods) do
  methods[name] = method
end

--- The object's listener or its stream. A bound master holds its port with a listener.
local function handle_of(self)
  return self.handle or self.connection and self.connection.handle
end

options.add_methods(methods, handle_of)

local function select_case(self, side)
  if self.is_unreported and self.connect_error then return { sleep = 0 } end
  if not self.handle then return stream.case(self, side) end
  return side == "readable" and waits.stream_case(self.handle, side)
end

local function new(classes, class, family)
  return stream.new(class, {
    classes = classes,
    family = family,
    options = {},
    case = waits.stream_case,
    select_case = select_case,
  })
end

local function close_listener(self)
  local listener = self.handle
  self.handle = nil
  if listener then listener:close() end
end

function methods:close()
  close_listener(self)
  return stream.methods.close(self)
end

local function open_listener(self, host, port, backlog)
  local listener, message, code
  if self.classes == UNIX then
    listener, message, code = cw.unix_listen(host, { backlog = backlog })
  else
    local settings = { backlog = backlog, reuse_port = self.options.reuseport }
    listener, message, code = object.open(host, self.family, cw.listen, port, settings)
  end
  if listener then
    listener, message, code = options.apply(self, listener)
  end
  if not listener then return nil, explain(message, code) end
  self.handle, self.bound =
    listener, self.classes == UNIX and { host } or { listener:local_address() }
  return 1
end

function methods:bind(host, port)
  object.expect(self, "bind", self.classes.master)
  host = argument(host, "string", 1, "bind")
  if self.classes == TCP then
    local message
    port, message = object.port(argument(port, "string", 2, "bind"))
    if not port then return nil, message end
  end
  if self.is_closed then return nil, "closed" end
  if self.handle then return nil, "Invalid argument" end
  return open_listener(self, host, port)
end

function methods:listen(backlog)
  object.expect(self, "listen", self.classes.master)
  if self.is_closed then return nil, "closed" end
  if backlog or not self.handle then
    if not self.bound and self.classes == UNIX then return nil, "Invalid argument" end
    local bound = self.bound or { "*", 0 }
    backlog = backlog and math.max(math.floor(argument(backlog, "number", 1, "listen")), 1)
    close_listener(self) -- the backlog is set when a listener is opened
    local ok, message = open_listener(self, bound[1], bound[2], backlog)
    if not ok then return nil, message end
  end
  setmetatable(self, self.classes.server)
  return 1
end

local function accept(listener)
  return listener:accept()
end

function methods:accept()
  object.expect(self, "accept", self.classes.server)
  local accepted, message, code =
    waits.transfer(self, "readable", object.start_clock(self)(), accept)
  if not accepted then return nil, explain(message, code) end
  local client = new(self.classes, self.classes.client, self.family)
  client.connection = Connection.new(accepted)
  return client
end

--- A function that makes the connection, and does not refer to the object.
local function connector(self, host, port)
  local family, bound, chosen = self.family, self.bound, { options = self.options }
  if self.classes == UNIX then
    return function()
      return cw.unix_connect(host)
    end
  end
  local source = bound and { source_host = bound[1], source_port = bound[2] }
  return function()
    local connected, message, code = object.open(host, family, cw.connect, port, source)
    if connected then return options.apply(chosen, connected) end
    return nil, message, code
  end
end

--- Collects the result of a connect in the background, if it has one.
local function poll_opening(self)
  local opening = self.opening
  if opening and cw.try_select { { future = opening.future } } then
    local ok, message, code = stream.finish_opening(self, 0)
    self.connect_error = not ok and explain(message, code) or nil
    self.is_unreported = true
  end
end

function methods:connect(host, port)
  host = argument(host, "string", 1, "connect")
  local ok, message, code
  if self.classes == TCP then
    port, message = object.port(argument(port, "string", 2, "connect"))
    if not port then return waits.fail(message) end
  end
  poll_opening(self)
  if self.is_unreported then
    self.is_unreported = false
    if self.connect_error then return nil, self.connect_error end
    return 1
  end
  if self.connection or getmetatable(self) == self.classes.server then
    return waits.fail("already connected")
  end
  setmetatable(self, self.classes.client)
  if self.opening then
    ok, message, code = stream.finish_opening(self, object.start_clock(self)())
  else
    close_listener(self)
    self.host = self.classes == TCP and host or nil -- for TLS to verify
    self.is_closed = false -- in LuaSocket too, a closed object can connect anew
    ok, message, code = stream.open(self, connector(self, host, port))
  end
  if ok then return 1 end
  return nil, explain(message, code)
end

for _, name in ipairs { "receive", "send" } do
  local method = methods[name]
  methods[name] = function(self, ...)
    object.expect(self, name, self.classes.client)
    return method(self, ...)
  end
end

local getoption = methods.getoption
function methods:getoption(name)
  poll_opening(self)
  return getoption(self, name)
end

local SIDES = { both = "rw", receive = "r", send = "w" }

function methods:shutdown(mode)
  object.expect(self, "shutdown", self.classes.client)
  local sides = SIDES[mode or "both"]
  if not sides then
    error(("bad argument #1 to 'shutdown' (invalid option '%s')"):format(tostring(mode)), 2)
  end
  local handle = handle_of(self)
  if handle then handle:shutdown(sides) end -- LuaSocket reports no failure
  return 1
end

function methods:getfd()
  poll_opening(self)
  local handle = handle_of(self)
  return handle and handle:fd() or -1
end

function methods:getfamily()
  local handle = self.classes == TCP and handle_of(self)
  local host = handle and handle:local_address()
  return (host and object.family_of(host) or self.family) == "inet6" and "inet6" or "inet4"
end

function methods:getsockname()
  poll_opening(self)
  local handle = handle_of(self)
  if self.is_closed then return nil, "Bad file descriptor" end
  if self.classes == UNIX then return self.bound and self.bound[1] or "" end
  if not handle then return object.address(object.any_address(self.family), 0) end
  return object.address(handle:local_address())
end

function methods:getpeername()
  poll_opening(self)
  local handle = self.connection and self.connection.handle
  if self.is_closed then return nil, "Bad file descriptor" end
  if not handle then return nil, "Transport endpoint is not connected" end
  return object.address(handle:peer_address())
end

methods.setpeername, methods.setsockname = methods.connect, methods.bind

for _, role in ipairs { "master", "client", "server" } do
  TCP[role] = object.class("tcp{" .. role .. "}", methods)
  UNIX[role] = object.class("unixstream{" .. role .. "}", methods)
end

--- Makes a master. `family` is "inet", "inet6", or nil for either.
function tcp.new(family)
  return new(TCP, TCP.master, family)
end

function tcp.new_unix()
  return new(UNIX, UNIX.master)
end

return tcp
