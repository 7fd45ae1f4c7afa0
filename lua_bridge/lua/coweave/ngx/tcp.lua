-- OpenResty's TCP cosocket, which also connects to Unix sockets.
local cw = require "coweave"
local Connection = require "coweave.compat.connection"
local Pool = require "coweave.ngx.pool"
local common = require "coweave.ngx.common"
local native = require "coweave.compat.native"
local waits = require "coweave.compat.waits"

local tcp = {}
local explain = common.explain

local Socket = {}
Socket.__index = Socket

function tcp.new()
  local self = setmetatable({}, Socket)
  self:settimeout(0)
  return self
end

function Socket:settimeouts(connect, send, read)
  connect, send, read = common.timeout(connect), common.timeout(send), common.timeout(read)
  -- Unlike LuaSocket's, these limit each wait for progress, and not the whole call.
  self.connect_timeout = connect
  self.time_to_send = function()
    return send
  end
  self.time_to_read = function()
    return read
  end
end

function Socket:settimeout(milliseconds)
  common.timeout(milliseconds)
  self:settimeouts(milliseconds, milliseconds, milliseconds)
end

--- Takes the connection out of the socket, and gives up its place under the pool's limit.
local function detach(self)
  local connection, place = self.connection, self.place
  self.connection, self.place, self.place_guard, self.pool = nil, nil, nil, nil
  if connection then connection.on_cancellation = nil end
  if place then place:close() end
  return connection
end

local function disconnect(self)
  local connection = detach(self)
  if connection then connection:close() end
  return connection ~= nil
end

Socket.__close = disconnect

local function is_busy(self)
  local connection = self.connection or {}
  local activity = self.is_connecting and "connecting"
    or connection.readable and "reading"
    or connection.writable and "writing"
  return activity and "socket busy " .. activity
end

function Socket:close()
  local busy = is_busy(self)
  if not busy and disconnect(self) then return 1 end
  return nil, busy or "closed"
end

--- Runs a step in connecting, which returns 1 or a failure. A failure closes the socket.
local function connecting(self, step)
  local busy, ok, message = is_busy(self)
  if busy then return waits.fail(busy) end
  self.is_connecting = true
  cw.with(function()
    self.is_connecting = false
    if not ok then disconnect(self) end
  end, function()
    waits.check_cancelled()
    ok, message = step()
  end)
  if ok then return ok end
  return nil, message
end

local function whole_option(options, name, least)
  local value = options[name]
  if value ~= nil and not (type(value) == "number" and value >= least and value % 1 == 0) then
    error(('bad "%s" option value: %s'):format(name, tostring(value)), 3)
  end
  return value
end

local function take_or_open(self, host, port, pool)
  local place, message, code
  if pool and pool.places then
    place, message, code = pool:enter(self.connect_timeout)
    if not place then return nil, explain(message, code) end
    self.place, self.place_guard =
      place, waits.on_collection(function()
        place:close()
      end)
  end
  local connection = pool and pool:take()
  if connection then
    connection.reuses = connection.reuses + 1
  else
    local stream
    if not port then
      stream, message, code = waits.within(self.connect_timeout, cw.unix_connect, host)
    else
      local source = self.source and { source_host = self.source }
      stream, message, code = waits.within(self.connect_timeout, cw.connect, host, port, source)
    end
    if not stream then return nil, explain(message, code, host) end
    connection = Connection.new(stream)
    connection.reuses = 0
  end
  -- A cancelled user seldom gets to close its socket, and the connection will not be pooled.
  connection.on_cancellation = place and function()
    place:close()
  end
  self.connection, self.pool, self.host = connection, pool, port and host
  self.user, self.is_shared = nil, false
  return 1
end

function Socket:connect(host, port, options)
  if type(host) ~= "string" then error("bad argument #1 to 'connect' (string expected)", 2) end
  local name = host
  if host:find("^unix:") then
    host, port, options = host:sub(6), nil, type(port) == "table" and port or options
  else
    host, port = common.address(host, port)
    if not host then return waits.fail(port) end
    name = name .. ":" .. port
  end
  options = options or {}
  name = tostring(options.pool or name)
  local size, backlog = whole_option(options, "pool_size", 1), whole_option(options, "backlog", 0)
  return connecting(self, function()
    disconnect(self)
    self.pool_name = name
    return take_or_open(
      self,
      host,
      port,
      (size or backlog) and Pool.get(name, size, backlog) or Pool.find(name)
    )
  end)
end

function Socket:bind(address)
  self.source = tostring(address):match("^%[(.*)%]$") or address
  return true
end

local configs = {}

--- Sets the certificates that verifying handshakes trust. Returns true, or a failure.
function tcp.trust(path)
  local config, message = require("coweave.tls").config { roots = path }
  if not config then return nil, message end
  configs[true] = config
  return true
end

local function handshake(self, name, verifies)
  local tls, connection = require "coweave.tls", self.connection
  if not connection then return waits.fail("closed") end
  if connection.is_secured then
    -- It is from the pool, where its first user may have asked for less.
    local is_verified = connection.verified_name == name and connection.config == configs[true]
    if is_verified or not verifies then return true end
    return nil, "the pooled connection was not verified for this name; give it a pool of its own"
  end
  if not verifies then
    configs[false] = configs[false] or assert(tls.config { insecure_no_verify = true })
  end
  local plain, message, code = connection:surrender()
  if not plain then return nil, explain(message, code) end
  connection.config = configs[verifies]
  connection.handle, message, code = cw.with(plain, function()
    return waits.within(self.connect_timeout, tls.connect, plain, name, connection.config)
  end)
  if not connection.handle then return nil, explain(message, code) end
  connection.is_secured, connection.verified_name = true, verifies and name
  connection.awaits_reply = false
  return true
end

--- The configuration resumes sessions by itself, so the result that stands for one is `true`.
function Socket:sslhandshake(_, server_name, verifies)
  local name = server_name and server_name:gsub("^([^:]*):%d+$", "%1") or self.host or "localhost"
  return connecting(self, function()
    return handshake(self, name, verifies and true or false)
  end)
end

--- The socket's connection, for a read or a write, or a failure. It notes who uses it, and how
--- often that task had been cancelled, for `setkeepalive`.
local function use(self)
  local connection = self.connection
  if self.is_connecting then return waits.fail("socket busy connecting") end
  if not connection then return waits.fail("closed") end
  local task, cancellations = native.cancellations()
  if not self.user then
    self.user, self.cancellations = task, cancellations
  elseif self.user ~= task then
    self.is_shared = true
  end
  return connection
end

function Socket:send(data)
  local text = common.text(data)
  local connection, failure = use(self)
  if not connection then return nil, failure end
  connection.awaits_reply = connection.awaits_reply or text ~= ""
  local count, message, code = connection:write(text, 1, #text, self.time_to_send)
  if not message then return count end
  if code ~= Connection.BUSY and self.connection == connection then disconnect(self) end
  return nil, explain(message, code)
end

--- Calls one of the connection's reads. After the end of the stream the socket can still send, and
--- any other failure but a timeout closes it.
local function read(self, method, ...)
  local connection, failure = use(self)
  if not connection then return nil, failure end
  if connection.has_ended then return waits.fail("closed") end
  local text, message, code, partial = method(connection, ...)
  if text then
    connection.awaits_reply = connection.awaits_reply and text == "" and not message
    return text, message
  elseif code == Connection.BUSY then
    return nil, message
  elseif code == waits.END then
    connection.has_ended = true
    if self.place then self.place:close() end
  elseif code ~= waits.TIMEOUT and self.connection == connection then
    disconnect(self)
  end
  return nil, explain(message, code), partial
end

local function only_text(text, ...)
  if text then return text end
  return nil, ...
end

function Socket:receive(pattern)
  if pattern == nil or pattern == "*l" then
    return only_text(read(self, Connection.read_line, self.time_to_read))
  elseif pattern == "*a" then
    return only_text(read(self, Connection.read_all, self.time_to_read))
  end
  local count = tonumber(pattern)
  if not (count and count >= 0) then
    error(("bad argument #1 to 'receive' (bad pattern argument: %s)"):format(tostring(pattern)), 2)
  end
  count = math.floor(count)
  return only_text(read(self, Connection.read, count, count, self.time_to_read))
end

function Socket:receiveany(most)
  most = tonumber(most)
  if not (most and most >= 1) then
    error("bad argument #1 to 'receiveany' (bad max argument)", 2)
  end
  return only_text(read(self, Connection.read, 1, math.floor(most), self.time_to_read))
end

function Socket:receiveuntil(delimiter, options)
  if type(delimiter) ~= "string" then
    error("bad argument #1 to 'receiveuntil' (string expected)", 2)
  end
  if delimiter == "" then return nil, "pattern is empty" end
  local suffix, has_ended = options and options.inclusive and delimiter or "", false
  -- With a size, it returns the text in parts and then nil, and after that starts anew.
  return function(size)
    if has_ended then
      has_ended = false
      return nil, nil, nil
    end
    local most = size and size >= 1 and math.floor(size) or math.huge
    local text, reached, partial =
      read(self, Connection.read_until, delimiter, most, self.time_to_read)
    if not text then return nil, reached, partial end
    has_ended = reached and most ~= math.huge
    return reached and text .. suffix or text
  end
end

--- Whether the rest of a reply may yet come, although no call on the socket failed: a request has
--- had no answer, or the user was cancelled in some other wait, perhaps between two reads.
local function may_be_in_mid_reply(self)
  if self.connection.awaits_reply or self.is_shared or cw.cancelled() then return true end
  local task, cancellations = native.cancellations()
  return self.user ~= nil and (self.user ~= task or self.cancellations ~= cancellations)
end

function Socket:setkeepalive(milliseconds, size)
  local seconds = milliseconds == 0 and math.huge or common.timeout(milliseconds or 0)
  size = whole_option({ pool_size = size }, "pool_size", 1)
  local busy, connection = is_busy(self), self.connection
  if busy or not connection then return nil, busy or "closed" end
  local refusal = (connection.was_cut_short or connection.has_ended) and "invalid connection"
    or connection:has_unread() and "unread data in buffer"
    or cw.try_select { waits.stream_case(connection.handle, "readable") }
      and "connection in dubious state"
  if refusal or may_be_in_mid_reply(self) then
    disconnect(self)
    if refusal then return nil, refusal end
  else
    Pool.get(self.pool_name, size):put(connection, seconds)
    detach(self)
  end
  return 1
end

function Socket:getreusedtimes()
  if not self.connection then return nil, "closed" end
  return self.connection.reuses
end

local function is_on(value)
  return value ~= 0 and value ~= false
end

-- For each of OpenResty's options, the module's, and how to convert a value to it.
local OPTIONS = {
  keepalive = {
    "keep_alive",
    function(value)
      return is_on(value) and 7200 or 0
    end,
  },
  rcvbuf = { "recv_buffer", tonumber },
  sndbuf = { "send_buffer", tonumber },
  ["tcp-nodelay"] = { "no_delay", is_on },
}

function Socket:setoption(name, value)
  local option, connection = OPTIONS[name], self.connection
  if not option then return nil, "unsupported option " .. tostring(name) end
  if value == nil then return nil, 'missing the "value" argument' end
  if not (connection and connection.handle) then return nil, "closed" end
  local ok, message, code = connection.handle:set_option(option[1], option[2](value))
  if ok then return true end
  return nil, explain(message, code)
end

function Socket:getoption(name)
  local option, connection = OPTIONS[name], self.connection
  if not option then return nil, "unsupported option " .. tostring(name) end
  if not (connection and connection.handle) then return nil, "closed" end
  local value, message, code = connection.handle:get_option(option[1])
  if value == nil then return nil, explain(message, code) end
  if option[2] == tonumber then return value end
  return is_on(value) and 1 or 0
end

return tcp
