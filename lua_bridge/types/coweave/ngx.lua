---@meta coweave.ngx
-- Annotations for editors (LuaCATS), of what the module adds to OpenResty's interface.

---OpenResty's cosockets on coweave's waits. OpenResty's manual describes its other fields.
---@class coweave.ngx
---@field [string] any
local ngx = {}

---Sets the certificates that a verifying `sslhandshake` trusts, in place of the system's.
---@param path string A PEM file.
---@return true?
---@return string? message
function ngx.set_trusted_certificate(path) end

return ngx
