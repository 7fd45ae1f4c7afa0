-- The socket option that not every emulator has.
local check = require "check"

check.task("a keep-alive time reads back as it was set", function()
  local client = check.pair()
  assert(client:get_option("keep_alive") ~= 30 and client:set_option("keep_alive", 30))
  check.equal(client:get_option("keep_alive"), 30)
end)
