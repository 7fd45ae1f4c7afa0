-- usage: LUA tests/lua/main.lua FILE...
package.path = "tests/lua/?.lua;" .. package.path
local check = require "check"
local cw = require "coweave"

for _, file in ipairs { ... } do
  if check.has_close or not file:find("close_variables") then
    dofile(file)
  else
    print(("excluded: %s, since %s has no <close>"):format(file, _VERSION))
  end
end

local failed = 0
for _, test in ipairs(check.tests) do
  local ok, err = xpcall(test.body, cw.traceback)
  if not ok then
    failed = failed + 1
    io.stderr:write("FAILED ", test.name, "\n", tostring(err), "\n")
  end
end
local lua = jit and jit.version or _VERSION
print(("%s: %d passed, %d failed"):format(lua, #check.tests - failed, failed))
assert(failed == 0 and #check.tests > 0, "the suite failed")
