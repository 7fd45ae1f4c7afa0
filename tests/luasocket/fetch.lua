-- usage: LUA fetch.lua URL...
-- The manual's example: fetches each URL at the same time, with LuaSocket's own HTTP client.
local cw = require "coweave"
require("coweave.socket").install() -- before anything requires "socket"
local http = require "socket.http"

cw.run(cw.group, function(g)
  for _, url in ipairs(arg) do
    g:spawn(function()
      local finished, body, status = cw.timeout(30, http.request, url)
      print(url, finished and status or "too slow", body and #body)
    end)
  end
end)
