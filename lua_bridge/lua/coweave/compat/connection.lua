-- A stream with the reads and writes that LuaSocket and OpenResty have in common.
--
-- Both hand over what had come when a read fails, and both tell whether bytes are unread, so the
-- buffer is here and not in the stream. The unread bytes are `pieces`, which a read that needs more
-- sets aside, and then `buffer` from `position`. A cancelled read leaves them all for the next.
--
-- Each call takes `time_left`, a function that gives the seconds which its next wait may take.
local cw = require "coweave"
local waits = require "coweave.compat.waits"

local find, sub, concat = string.find, string.sub, table.concat

local Connection = { BUSY = "busy", case = waits.stream_case }
Connection.__index = Connection

-- The most that is copied for one write, so that a long text is not copied again and again.
local SLICE = 256 * 1024

function Connection.new(stream)
  return setmetatable({
    handle = stream,
    buffer = "",
    position = 1,
    pieces = {},
    set_aside = 0, -- the bytes in `pieces`
    arrived = 0, -- all that the stream has given
    -- Whether a task is waiting on that side.
    readable = false,
    writable = false,
    -- Whether a wait was ever cancelled or timed out, so that a message may be half way.
    was_cut_short = false,
  }, Connection)
end

function Connection:close()
  local stream = self.handle
  self.handle = nil
  if stream then stream:close() end
end

function Connection:has_unread()
  return self.set_aside > 0 or self.position <= #self.buffer
end

--- How many bytes reads have taken, delimiters included.
function Connection:count_read()
  return self.arrived - self.set_aside - (#self.buffer - self.position + 1)
end

local function transfer(_, ...)
  return waits.transfer(...)
end

--- One read or write of the stream. A second task on the same side would mix up the bytes.
local function take_turn(self, side, seconds, f, ...)
  self[side] = true
  local result, message, code = cw.with(function(err)
    self[side] = false
    if err ~= nil then self:cut_short() end
  end, transfer, self, side, seconds, f, ...)
  if code == waits.TIMEOUT then self.was_cut_short = true end
  return result, message, code
end

--- Notes that a call was cancelled.
function Connection:cut_short()
  self.was_cut_short = true
  if self.on_cancellation then self.on_cancellation() end
end

--- Starts a call on one side. Returns true, or a failure.
local function begin(self, side)
  if cw.cancelled() then
    self:cut_short()
    cw.pause()
  end
  if self[side] then
    return waits.fail(
      side == "readable" and "socket busy reading" or "socket busy writing",
      self.BUSY
    )
  end
  return true
end

--- Returns the unread bytes up to `last` in the buffer.
local function consume(self, last)
  local text = sub(self.buffer, self.position, last)
  if self.set_aside > 0 then
    local pieces = self.pieces
    pieces[#pieces + 1] = text
    text, self.pieces, self.set_aside = concat(pieces), {}, 0
  end
  if last >= #self.buffer then
    self.buffer, self.position = "", 1
  else
    self.position = last + 1
  end
  return text
end

local function begin_read(self)
  local ok, message, code = begin(self, "readable")
  if ok and self.set_aside > 0 then self.buffer = consume(self, #self.buffer) end
  return ok, message, code
end

local function read(stream)
  return stream:read()
end

--- Waits for more bytes. The buffer then starts with the last `keep` of the old ones. A failure
--- has all that was unread as its fourth value.
local function refill(self, keep, time_left)
  local more, message, code = take_turn(self, "readable", time_left(), read)
  local buffer, position = self.buffer, self.position
  if not more then return nil, message, code, consume(self, #buffer) end
  self.arrived = self.arrived + #more
  local kept = #buffer + 1 - keep
  if kept > position then
    self.pieces[#self.pieces + 1] = sub(buffer, position, kept - 1)
    self.set_aside = self.set_aside + kept - position
  end
  self.buffer, self.position = keep > 0 and sub(buffer, kept) .. more or more, 1
  return true
end

--- Reads from `least` to `most` bytes.
function Connection:read(least, most, time_left)
  local ok, message, code, partial = begin_read(self)
  while ok do
    local start = self.position - 1 - self.set_aside
    if #self.buffer - start >= least then
      return consume(self, math.min(start + most, #self.buffer))
    end
    ok, message, code, partial = refill(self, 0, time_left)
  end
  return nil, message, code, partial or ""
end

--- Reads to the end of the stream.
function Connection:read_all(time_left)
  local _, message, code, text = self:read(math.huge, math.huge, time_left)
  if code == waits.END then return text end
  return nil, message, code, text
end

--- How many of the buffer's last unread bytes could be the start of `delimiter`.
local function overlap(self, delimiter)
  local buffer = self.buffer
  for length = math.min(#delimiter - 1, #buffer - self.position + 1), 1, -1 do
    if sub(buffer, -length) == sub(delimiter, 1, length) then return length end
  end
  return 0
end

--- Reads what precedes `delimiter`, or else `most` bytes of that. The second result is true if it
--- reached the delimiter, which it drops.
function Connection:read_until(delimiter, most, time_left)
  local ok, message, code, partial = begin_read(self)
  while ok do
    local limit = self.position - 1 - self.set_aside + most
    local first, last = find(self.buffer, delimiter, self.position, true)
    if first and first - 1 <= limit then
      local text = consume(self, first - 1)
      self.position = last + 1
      return text, true
    end
    local keep = first and 0 or overlap(self, delimiter)
    if #self.buffer - keep >= limit then return consume(self, limit), false end
    ok, message, code, partial = refill(self, keep, time_left)
  end
  return nil, message, code, partial or ""
end

local function without_returns(text)
  return find(text, "\r", 1, true) and (string.gsub(text, "\r", "")) or text
end

--- Reads a line, and drops every carriage return in it.
function Connection:read_line(time_left)
  local line, message, code, partial = self:read_until("\n", math.huge, time_left)
  if line then return without_returns(line) end
  return nil, message, code, without_returns(partial)
end

--- How many bytes an attempt had taken when it timed out. TLS takes them before they have gone out.
local function taken(attempt)
  return attempt.stream and attempt.stream:written() or 0
end

local function write_some(stream, text, attempt)
  if taken(attempt) > 0 then return taken(attempt) end
  attempt.stream = stream
  return stream:write_some(text)
end

--- Writes `text` from `first` to `last`. Returns the position of the last byte that went out, and
--- then the message and code of any failure.
---
--- If TLS has taken the whole text and not sent it, the last byte is reported as unsent. The caller
--- then comes back with that byte, and this flushes in its place.
function Connection:write(text, first, last, time_left)
  local count, message, code = begin(self, "writable")
  if count and first <= last and self.needs_flush then
    count, message, code = take_turn(self, "writable", time_left(), write_some, "", {})
    if count then first, self.needs_flush = first + 1, false end
  end
  while count and first <= last do
    local stop = math.min(last, first + SLICE - 1)
    local slice = first == 1 and stop == #text and text or sub(text, first, stop)
    local attempt = {}
    count, message, code = take_turn(self, "writable", time_left(), write_some, slice, attempt)
    local has_timed_out = code == waits.TIMEOUT and self.handle -- It may be closed since.
    first = first + (count or has_timed_out and taken(attempt) or 0)
    if not count and first > last then first, self.needs_flush = last, true end
  end
  return first - 1, message, code
end

--- Gives the stream up for a TLS handshake, which must not take bytes that came in the clear as
--- secured. Returns it, or a failure.
function Connection:surrender()
  if self.readable or self.writable then return nil, "socket busy", self.BUSY end
  local stream = self.handle
  if not stream then return nil, "closed", cw.ECLOSED end
  if self:has_unread() then
    self:close()
    return nil, "unread data precedes the TLS handshake", self.BUSY
  end
  self.handle = nil
  return stream
end

return Connection
