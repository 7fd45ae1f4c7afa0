-- What OpenResty's TCP and UDP cosockets share: arguments, timeouts and messages.
local cw = require "coweave"
local waits = require "coweave.compat.waits"

local common = {}

-- The default of each of nginx's `lua_socket_*_timeout` directives, in seconds.
common.DEFAULT_TIMEOUT = 60

local MESSAGES = {
  [waits.END] = "closed",
  [cw.ECLOSED] = "closed",
  [cw.ETIMEDOUT] = "timeout",
}

--- OpenResty's words for a failure.
function common.explain(message, code, host)
  if host and code == cw.ERESOLVE then
    return host .. " could not be resolved (3: Host not found)"
  end
  if host and code == cw.EAGAIN then return host .. " could not be resolved (2: Server failure)" end
  return MESSAGES[code] or (waits.cause(message):gsub("^%u%l", string.lower))
end

--- A timeout in seconds, from a method's argument in milliseconds, where 0 asks for the default.
function common.timeout(milliseconds)
  milliseconds = tonumber(milliseconds)
  if not (milliseconds and milliseconds >= 0 and milliseconds < 2 ^ 31) then
    error("bad timeout value", 3)
  end
  return milliseconds >= 1 and milliseconds / 1000 or common.DEFAULT_TIMEOUT
end

--- A host without the brackets of an IPv6 address, and a port; or nil and a message.
function common.address(host, port)
  local number = tonumber(port)
  if not number then return nil, "missing the port number" end
  if not (number >= 0 and number <= 65535) then return nil, "bad port number: " .. port end
  return host:match("^%[(.*)%]$") or host, math.floor(number)
end

local function flatten(list, pieces)
  for i = 1, #list do
    local item = list[i]
    local kind = type(item)
    if kind == "string" or kind == "number" then
      pieces[#pieces + 1] = item
    elseif kind ~= "table" then
      return kind
    else
      kind = flatten(item, pieces)
      if kind then return kind end
    end
  end
end

--- What `send` sends for its argument: a string, a number, a boolean, nil, or nested lists.
function common.text(data)
  local kind = type(data)
  if kind == "table" then
    local pieces = {}
    kind = flatten(data, pieces)
    if not kind then return table.concat(pieces) end
    error(("bad argument #1 to 'send' (bad data type %s found)"):format(kind), 3)
  elseif kind == "function" or kind == "userdata" or kind == "thread" then
    error(("bad argument #1 to 'send' (string or array table expected, got %s)"):format(kind), 3)
  end
  return tostring(data)
end

return common
