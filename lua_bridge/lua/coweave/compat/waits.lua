-- Waits with a time limit of their own, as LuaSocket's and OpenResty's calls have.
--
-- A failure here is `nil, message, code`, as the module's is, with codes for a timeout and for the
-- end of a stream too. Each interface has its own words for them.
local cw = require "coweave"

local waits = { TIMEOUT = "timeout", END = "end" }

-- The seconds that a call gets once its socket is ready. It needs them only if the readiness was
-- misleading: half a TLS record came, or another task was first.
local GRACE = 0.01
-- How often it gets them. A listener stays ready while no descriptor is left for its connection.
local MOST_GRACES = 10

--- Raises the cancellation, if there is one, for a call that may return without waiting.
function waits.check_cancelled()
  if cw.cancelled() then cw.pause() end
end

--- Returns a failure after a pause. So a loop that tries again at once lets other tasks run, and
--- can be cancelled.
function waits.fail(...)
  cw.pause()
  return nil, ...
end

--- Returns the results of `f(...)`, unless that takes more than `seconds`.
function waits.within(seconds, f, ...)
  if seconds == math.huge then return f(...) end
  local finished, a, b, c = cw.timeout(seconds, f, ...)
  if finished then return a, b, c end
  return nil, "timeout", waits.TIMEOUT
end

--- A case of `cw.select` for a UDP socket. `side` is "readable" or "writable".
function waits.descriptor_case(handle, side)
  return { fd = handle:fd(), events = side == "readable" and "r" or "w" }
end

--- The same for a listener, or a stream, which may hold bytes that its descriptor does not show.
function waits.stream_case(stream, side)
  return { [side] = stream }
end

--- Like `within`, for `f(handle, ...)`, but a handle that is ready is served however little
--- time is left. `owner.handle` is the handle, or nil once it is closed; `owner.case` is one of the
--- two functions above.
function waits.transfer(owner, side, seconds, f, ...)
  local handle, a, b, c = owner.handle, nil, "timeout", waits.TIMEOUT
  if seconds > 0 and handle then
    a, b, c = waits.within(seconds, f, handle, ...)
  end
  -- A longer timeout may also pass with the handle ready, if the loop was held up. Asking a UDP
  -- socket needs a part that the host may withhold, so that is done only for a short one.
  local graces = (seconds < GRACE or owner.case == waits.stream_case) and MOST_GRACES or 0
  for _ = 1, graces do
    local is_due = c == waits.TIMEOUT and handle and owner.handle == handle
    if not (is_due and cw.try_select { owner.case(handle, side) }) then break end
    a, b, c = waits.within(GRACE, f, handle, ...)
  end
  if a then return a, b, c end
  if not handle or owner.handle ~= handle then return waits.fail("closed", cw.ECLOSED) end
  return waits.fail(b or "closed", c or waits.END)
end

--- The system's words in a message of the module's, without the address or path before them.
function waits.cause(message)
  return message:match("^.*: (.*)$") or message
end

--- Returns a value that calls `finalizer` when it is collected. Lua 5.1 finalizes no tables.
function waits.on_collection(finalizer)
  if not newproxy then return setmetatable({}, { __gc = finalizer }) end
  local proxy = newproxy(true)
  getmetatable(proxy).__gc = finalizer
  return proxy
end

return waits
