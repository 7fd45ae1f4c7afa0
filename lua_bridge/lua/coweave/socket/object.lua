-- What all of LuaSocket's objects share: classes, timeouts, arguments, messages and addresses.
local cw = require "coweave"
local waits = require "coweave.compat.waits"

local object = {}

local MESSAGES = {
  [waits.END] = "closed",
  [cw.EACCES] = "permission denied",
  [cw.EADDRINUSE] = "address already in use",
  [cw.EAGAIN] = "temporary failure in name resolution",
  [cw.ECLOSED] = "closed",
  [cw.ECONNABORTED] = "closed",
  [cw.ECONNREFUSED] = "connection refused",
  [cw.ECONNRESET] = "closed",
  [cw.EPIPE] = "closed",
  [cw.ERESOLVE] = "host or service not provided, or not known",
  [cw.ETIMEDOUT] = "timeout",
}

--- LuaSocket's words for a failure.
function object.explain(message, code)
  return MESSAGES[code] or waits.cause(message)
end

--- Makes the metatable of a class, such as "tcp{client}". LuaSec reads the methods from `__index`.
function object.class(name, methods)
  local index = { class = name }
  for key, method in pairs(methods) do
    index[key] = method
  end
  return {
    __index = index,
    __close = methods.close,
    __tostring = function(self)
      return name .. ": " .. self.identity
    end,
  }
end

--- Makes an object of a class.
function object.new(class, fields)
  fields.identity = tostring(fields):match("%S+$")
  fields.block, fields.total = math.huge, math.huge
  return setmetatable(fields, class)
end

--- Raises an error in a method's caller unless `self` is of the class.
function object.expect(self, name, class)
  if getmetatable(self) ~= class then
    error(("calling '%s' on bad self (%s expected)"):format(name, class.__index.class), 3)
  end
end

--- Converts a method's argument to a "string" or a "number", as Lua's C functions do.
function object.argument(value, kind, position, name)
  local actual = type(value)
  if actual == kind and value == value then return value end
  if kind == "string" and actual == "number" then return tostring(value) end
  if kind == "number" and actual == "string" and tonumber(value) then return tonumber(value) end
  error(("bad argument #%d to '%s' (%s expected, got %s)"):format(position, name, kind, actual), 3)
end

--- Gives an object's methods `settimeout` and `gettimeout`.
function object.add_timeouts(methods)
  function methods:settimeout(seconds, mode)
    seconds = seconds == nil and -1 or object.argument(seconds, "number", 1, "settimeout")
    local field = ({ b = "block", t = "total", r = "total" })[tostring(mode or "b"):sub(1, 1)]
    if not field then error("bad argument #2 to 'settimeout' (invalid timeout mode)", 2) end
    self[field] = seconds < 0 and math.huge or seconds
    return 1
  end

  function methods:gettimeout()
    return self.block == math.huge and -1 or self.block,
      self.total == math.huge and -1 or self.total
  end
end

local function no_limit()
  return math.huge
end

--- Starts the clock for one call. Returns a function that gives the seconds for its next wait. As
--- in LuaSocket, the "block" timeout covers the whole call unless there is a "total" one too.
function object.start_clock(self)
  local block, total = self.block, self.total
  if block == math.huge and total == math.huge then return no_limit end
  local deadline
  return function()
    local whole = total == math.huge and block or total
    if deadline then return math.min(block, deadline - cw.now()) end
    deadline = cw.now() + whole
    return math.min(block, whole)
  end
end

function object.family_of(address)
  return address:find(":", 1, true) and "inet6" or "inet"
end

--- Whether `host` is written as an IP address, and so needs no task to resolve.
function object.is_numeric(host)
  return (host:find("^%d+%.%d+%.%d+%.%d+$") or host:find(":", 1, true)) ~= nil
end

--- The address that stands for all of a family's.
function object.any_address(family)
  return family == "inet6" and "::" or "0.0.0.0"
end

--- A port, given as a number or as digits, or a failure.
function object.port(port)
  local number = tostring(port):find("^%d+%.?0*$") and tonumber(port)
  if number and number <= 65535 then return math.floor(number) end
  return nil, "service not supported for socket type"
end

--- The addresses of `host`, those of `family` alone if that is given, or a failure.
function object.resolve(host, family)
  local all, message, code = { host }
  if not object.is_numeric(host) then
    all, message, code = cw.resolve(host)
  end
  if not all then return nil, message, code end
  local found = {}
  for _, address in ipairs(all) do
    if not family or object.family_of(address) == family then found[#found + 1] = address end
  end
  if found[1] then return found end
  return nil, "Address family for hostname not supported"
end

--- Returns the first success of `open(address, ...)` on the addresses of `host`, or the last
--- failure. Without a family, `open` gets the name and chooses for itself.
function object.open(host, family, open, ...)
  if host == "*" then host = object.any_address(family) end
  if not family then return open(host, ...) end
  local addresses, message, code = object.resolve(host, family)
  for _, address in ipairs(addresses or {}) do
    local handle
    handle, message, code = open(address, ...)
    if handle then return handle end
  end
  return nil, message, code
end

--- The results of `getsockname` and `getpeername`, from those of the module's call.
function object.address(host, port, code)
  if not host then return nil, object.explain(port, code) end
  return host, port, object.family_of(host)
end

return object
