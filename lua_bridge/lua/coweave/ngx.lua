-- The module `coweave.ngx`: OpenResty's cosockets on coweave's waits, and the little of the rest of
-- `ngx` that client libraries use along with them.
local cw = require "coweave"
local native = require "coweave.compat.native"
local tcp = require "coweave.ngx.tcp"

local ngx = {
  -- Libraries test this to learn which methods a cosocket has.
  config = { ngx_lua_version = 10023, subsystem = "http" },
  now = native.wall_clock,
  null = setmetatable({}, {
    __tostring = function()
      return "null"
    end,
  }),
  set_trusted_certificate = tcp.trust,
  socket = { stream = tcp.new, tcp = tcp.new, udp = require "coweave.ngx.udp" },
  time = function()
    return math.floor(native.wall_clock())
  end,
  update_time = function() end, -- `now` is never stale
}

function ngx.socket.connect(...)
  local sock = tcp.new()
  local ok, message = sock:connect(...)
  if ok then return sock end
  return nil, message
end

function ngx.sleep(seconds)
  cw.sleep(tonumber(seconds))
end

local LEVELS = { "STDERR", "EMERG", "ALERT", "CRIT", "ERR", "WARN", "NOTICE", "INFO", "DEBUG" }
for position, name in ipairs(LEVELS) do
  ngx[name] = position - 1
end

--- Like nginx by default, it keeps errors and worse, and writes them to standard error.
function ngx.log(level, ...)
  if level > ngx.ERR then return end
  local pieces = {}
  for i = 1, select("#", ...) do
    pieces[i] = tostring((select(i, ...)))
  end
  io.stderr:write("[", LEVELS[level + 1]:lower(), "] ", table.concat(pieces), "\n")
end

return ngx
