-- The methods of LuaSocket's connected objects, plain or secured, and the wait that opens them.
--
-- Such an object has `connection` once it is open. Before that it may have `opening`, a connect or
-- a handshake that goes on in the background because the timeout was 0.
local cw = require "coweave"
local Connection = require "coweave.compat.connection"
local object = require "coweave.socket.object"
local waits = require "coweave.compat.waits"

local stream = { methods = {} }
local methods, argument = stream.methods, object.argument

object.add_timeouts(methods)

--- Makes an object of a class that has these methods.
function stream.new(class, fields)
  fields.received, fields.sent, fields.born = 0, 0, cw.now()
  return object.new(class, fields)
end

local function attach(self, handle, message, code)
  if handle and self.is_closed then
    handle:close()
    return nil, "closed"
  end
  if not handle then return nil, message, code end
  self.connection = Connection.new(handle)
  return true
end

--- Waits for the work in the background to end.
function stream.finish_opening(self, seconds)
  local opening = self.opening
  local handle, message, code = opening.future:try_wait()
  if code == cw.EWOULDBLOCK then
    handle, message, code = waits.within(seconds, opening.future.wait, opening.future)
  end
  if code == waits.TIMEOUT then return waits.fail(message, code) end
  if self.opening ~= opening then return self.connection ~= nil or nil, "closed" end
  self.opening = nil
  return attach(self, handle, message, code)
end

--- Gives the object the stream that `open` returns. `open` must not refer to the object, so that
--- one which is dropped meanwhile can be collected. Returns true, or a failure.
function stream.open(self, open)
  local seconds = object.start_clock(self)()
  if seconds > 0 then return attach(self, waits.within(seconds, open)) end
  waits.check_cancelled()
  local future, promise = cw.future()
  local task = cw.start(cw.with, promise, function()
    promise:complete(open())
  end)
  self.opening = {
    future = future,
    task = task,
    guard = waits.on_collection(function()
      task:close()
    end),
  }
  return nil, "timeout", waits.TIMEOUT
end

--- The object's connection, or a failure.
local function connection_of(self, time_left)
  if self.opening then
    local ok, message, code = stream.finish_opening(self, time_left())
    if not ok then return nil, message, code end
  end
  if self.connection then return self.connection end
  return waits.fail("closed")
end

--- LuaSec reports a timeout by what it was waiting for.
local function explain(self, side, message, code)
  if code == waits.TIMEOUT and self.is_secured then
    self.wants = side
    return "want" .. side
  end
  return object.explain(message, code)
end

local function read(connection, pattern, prefix, time_left)
  if pattern == "*l" then return connection:read_line(time_left) end
  if pattern ~= "*a" then
    local count = math.max(pattern - #prefix, 0)
    return connection:read(count, count, time_left)
  end
  local text, message, code, partial = connection:read_all(time_left)
  if text == "" then return nil, "closed" end
  return text, message, code, partial
end

function methods:receive(pattern, prefix)
  prefix = prefix == nil and "" or argument(prefix, "string", 2, "receive")
  if pattern == nil then
    pattern = "*l"
  elseif pattern ~= "*l" then
    local count = tonumber(pattern)
    pattern = count and count >= 0 and math.floor(count)
      or type(pattern) == "string" and pattern:match("^%*[la]")
      or error("bad argument #1 to 'receive' (invalid receive pattern)", 2)
  end
  local time_left = object.start_clock(self)
  local connection, message, code = connection_of(self, time_left)
  local text, partial
  if connection then
    local before = connection:count_read()
    text, message, code, partial = read(connection, pattern, prefix, time_left)
    self.received, self.wants = self.received + connection:count_read() - before, nil
  end
  if text then return prefix .. text, nil, nil end
  return nil, explain(self, "read", message, code), prefix .. (partial or "")
end

--- A position as `string.sub` takes it, counted from the start.
local function from_start(position, text)
  position = math.floor(position)
  return position < 0 and #text + position + 1 or position
end

function methods:send(text, first, last)
  text = argument(text, "string", 1, "send")
  first = first and math.max(from_start(argument(first, "number", 2, "send"), text), 1) or 1
  last = last and math.min(from_start(argument(last, "number", 3, "send"), text), #text) or #text
  local time_left = object.start_clock(self)
  local connection, message, code = connection_of(self, time_left)
  local reached = first - 1
  if connection then
    reached, message, code = connection:write(text, first, last, time_left)
  end
  self.sent, self.wants = self.sent + reached - (first - 1), nil
  if message then return nil, explain(self, "write", message, code), reached end
  return reached, nil, nil
end

function methods:close()
  local opening, connection = self.opening, self.connection
  self.is_closed, self.opening, self.connection = true, nil, nil
  self.is_unreported, self.connect_error = nil, nil
  if opening then
    opening.task:close()
    local handle = opening.future:try_wait()
    if handle then handle:close() end
  end
  if connection then connection:close() end
  return 1
end

function methods:dirty()
  return self.connection ~= nil and self.connection:has_unread()
end

function methods:getstats()
  return self.received, self.sent, cw.now() - self.born
end

function methods:setstats(received, sent, age)
  self.received, self.sent = received or self.received, sent or self.sent
  self.born = age and cw.now() - age or self.born
  return 1
end

--- The case of `cw.select` that tells when the object is ready, or nil if it never will be.
function stream.case(self, side)
  if self.opening then return { future = self.opening.future } end
  local handle = self.connection and self.connection.handle
  return handle and waits.stream_case(handle, side)
end

return stream
