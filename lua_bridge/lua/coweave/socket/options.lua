-- LuaSocket's `setoption` and `getoption`. An object has no socket until it binds or connects, so
-- it keeps its options and applies them then.
local object = require "coweave.socket.object"

local options = {}

-- Linux's default for the silence before TCP probes its peer.
local KEEP_IDLE = 7200

local function set_keep_alive(handle, chosen)
  return handle:set_option(
    "keep_alive",
    chosen.keepalive and (chosen["tcp-keepidle"] or KEEP_IDLE) or 0
  )
end

--- For each option, the type of its value and its default; and the module's name for it, or a
--- function that applies it. One with neither is read when the socket is opened.
local KNOWN = {
  broadcast = { kind = "boolean", default = false, own = "broadcast" },
  keepalive = { kind = "boolean", default = false, apply = set_keep_alive },
  linger = {
    kind = "table",
    default = { on = false, timeout = 0 },
    apply = function(handle, chosen)
      return handle:set_option(
        "reset_on_close",
        chosen.linger.on == true and chosen.linger.timeout == 0
      )
    end,
  },
  ["recv-buffer-size"] = { kind = "number", default = 0, own = "recv_buffer" },
  reuseaddr = { kind = "boolean", default = false },
  reuseport = { kind = "boolean", default = false },
  ["send-buffer-size"] = { kind = "number", default = 0, own = "send_buffer" },
  ["tcp-keepidle"] = { kind = "number", default = KEEP_IDLE, apply = set_keep_alive },
  ["tcp-nodelay"] = { kind = "boolean", default = true, own = "no_delay" },
}

local function look_up(name, method)
  return KNOWN[name]
    or error(
      ("bad argument #1 to '%s' (unsupported option `%s')"):format(method, tostring(name)),
      3
    )
end

local function apply(handle, chosen, name)
  local option = KNOWN[name]
  if option.own then return handle:set_option(option.own, chosen[name]) end
  return not option.apply or option.apply(handle, chosen)
end

--- Applies the options so far to the handle that an object has just opened. Returns it, or closes
--- it and returns a failure.
function options.apply(self, handle)
  for name in pairs(self.options) do
    local ok, message, code = apply(handle, self.options, name)
    if not ok then
      handle:close()
      return nil, message, code
    end
  end
  return handle
end

--- Adds the two methods. `handle_of` gives an object's stream, listener or UDP socket, or nil.
function options.add_methods(methods, handle_of)
  function methods:setoption(name, value)
    local kind = look_up(name, "setoption").kind
    if type(value) ~= kind then
      error(("bad argument #2 to 'setoption' (%s expected, got %s)"):format(kind, type(value)), 2)
    end
    self.options[name] = value
    local handle = handle_of(self)
    if self.is_closed or handle and not apply(handle, self.options, name) then
      return nil, "setsockopt failed"
    end
    return 1
  end

  function methods:getoption(name)
    if name == "error" then return self.connect_error end
    local option, handle = look_up(name, "getoption"), handle_of(self)
    if self.is_closed then return nil, "getsockopt failed" end
    if handle and option.own then
      local value, message, code = handle:get_option(option.own)
      if value == nil then return nil, object.explain(message, code) end
      return value
    end
    if self.options[name] == nil then return option.default end
    return self.options[name]
  end
end

return options
