---@meta coweave.socket
-- Annotations for editors (LuaCATS), of what the module adds to LuaSocket's interface.

---LuaSocket's interface on coweave's waits. LuaSocket's manual describes its other fields.
---@class coweave.socket
---@field [string] any
local socket = {}

---Makes `require` return this module for `socket`, `socket.core`, `socket.unix` and `ssl`. Raises an error if one of the real ones is loaded already.
---@return coweave.socket
function socket.install() end

---LuaSec's `ssl.newcontext`. A client verifies the server only if `verify` is "peer".
---@param parameters table
---@return table? context
---@return string? message
function socket.newcontext(parameters) end

---LuaSec's `ssl.wrap`. It takes the connection out of `sock`; call `dohandshake` on the result.
---@param sock table A connected TCP object.
---@param parameters table Parameters, or a context.
---@return table? secured
---@return string? message
function socket.wrap(sock, parameters) end

return socket
