-- LuaSocket's `select`. It takes this module's objects, and any other with a method `getfd`.
local cw = require "coweave"
local object = require "coweave.socket.object"
local waits = require "coweave.compat.waits"

local function case_of(socket, side)
  if type(socket) == "table" and rawget(socket, "select_case") then
    return socket:select_case(side)
  end
  local fd = socket.getfd and socket:getfd()
  return fd and fd >= 0 and { fd = fd, events = side == "readable" and "r" or "w" }
end

local function is_ready(socket, side)
  local case = case_of(socket, side)
  if not case then return false end
  return side == "readable" and socket.dirty and socket:dirty() or cw.try_select { case } ~= nil
end

--- The sockets that are ready, as a list that also maps each to its position.
local function ready_ones(sockets, side)
  local ready = {}
  for _, socket in ipairs(sockets) do
    if not ready[socket] and is_ready(socket, side) then
      ready[#ready + 1] = socket
      ready[socket] = #ready
    end
  end
  return ready
end

local function add_cases(cases, sockets, side)
  for _, socket in ipairs(sockets) do
    cases[#cases + 1] = case_of(socket, side) or nil
  end
end

local function list_argument(list, position)
  if list == nil or type(list) == "table" then return list or {} end
  error(("bad argument #%d to 'select' (table expected, got %s)"):format(position, type(list)), 3)
end

return function(readers, writers, seconds)
  readers, writers = list_argument(readers, 1), list_argument(writers, 2)
  seconds = object.argument(seconds or -1, "number", 3, "select")
  local deadline = seconds < 0 and math.huge or cw.now() + seconds
  cw.pause() -- a loop around it must let other tasks run
  while true do
    local readable, writable = ready_ones(readers, "readable"), ready_ones(writers, "writable")
    if readable[1] or writable[1] then return readable, writable end
    local left, cases = deadline - cw.now(), {}
    if left <= 0 then return readable, writable, "timeout" end
    add_cases(cases, readers, "readable")
    add_cases(cases, writers, "writable")
    if cases[1] then
      waits.within(left, cw.select, cases)
    else
      cw.sleep(left)
    end
  end
end
