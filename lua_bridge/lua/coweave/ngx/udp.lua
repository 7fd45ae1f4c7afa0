-- OpenResty's UDP cosocket.
local cw = require "coweave"
local common = require "coweave.ngx.common"
local waits = require "coweave.compat.waits"

local Socket = { case = waits.descriptor_case }
Socket.__index = Socket

-- What OpenResty keeps of a datagram, unless it is given a size.
local DATAGRAM_SIZE = 8192

function Socket:settimeout(milliseconds)
  self.timeout = common.timeout(milliseconds)
end

function Socket:close()
  local handle = self.handle
  if not handle then return nil, "closed" end
  self.handle = nil
  handle:close()
  return 1
end

Socket.__close = Socket.close

function Socket:setpeername(name, port)
  if type(name) ~= "string" then error("bad argument #1 to 'setpeername' (string expected)", 2) end
  local host, number = common.address(name, port)
  if not host then return nil, number end
  local handle, message, code = waits.within(self.timeout, cw.udp_connect, host, number)
  self:close()
  if not handle then return nil, common.explain(message, code, host) end
  self.handle = handle
  return 1
end

local function send(handle, data)
  return handle:send(data)
end

function Socket:send(data)
  local ok, message, code = waits.transfer(self, "writable", self.timeout, send, common.text(data))
  if ok then return 1 end
  return nil, common.explain(message, code)
end

local function recv(handle)
  return handle:recv()
end

function Socket:receive(size)
  local data, message, code = waits.transfer(self, "readable", self.timeout, recv)
  if data then return data:sub(1, size or DATAGRAM_SIZE) end
  return nil, common.explain(message, code)
end

return function()
  return setmetatable({ timeout = common.DEFAULT_TIMEOUT }, Socket)
end
