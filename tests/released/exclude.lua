-- Loaded after a release's Lua tests: removes those that $EXCLUDED names, one a line.
local tests = require("check").tests

for name in os.getenv("EXCLUDED"):gmatch("[^\n]+") do
  local count = #tests
  for i = count, 1, -1 do
    if tests[i].name == name then table.remove(tests, i) end
  end
  assert(#tests < count, "tests/released/excluded names no test: " .. name)
  print("excluded: " .. name)
end
