-- Lua's numbers that do not fit in 32 bits.
local check = require "check"
local cw = require "coweave"

local FAR = 5 * 2 ^ 30 + 1

check.task("offsets and sizes beyond 4 GiB arrive whole", function()
  local path = check.unused_path()
  cw.with(assert(cw.open(path, "w+")), function(file)
    assert(file:write_at("far", FAR))
    check.equal(file:read_at(3, FAR), "far")
    check.equal(file:size(), FAR + 3)
    check.equal(file:seek("set", FAR + 1), FAR + 1)
    check.equal(file:read(2 ^ 32 + 1), "ar")
  end)
  check.equal(cw.stat(path).size, FAR + 3)
  assert(cw.remove(path))
end)
