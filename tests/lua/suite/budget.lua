-- The CPU budget.
local check = require "check"
local cw = require "coweave"
local equal, raises = check.equal, check.raises

local function budgeted(name, body)
  check.task(name, function()
    cw.budget(0.02)
    cw.with(function()
      cw.budget(math.huge)
      if jit then jit.on() end
    end, body)
  end)
end

local in_child = check.in_child

local function spin()
  while true do end
end

for name, spinner in pairs {
  ["a bare loop"] = spin,
  ["a loop under pcall"] = function() while true do pcall(spin) end end,
  ["a loop in coroutines"] = function()
    while true do coroutine.resume(coroutine.create(spin)) end
  end,
  ["a loop of timeouts"] = function() while true do pcall(cw.timeout, 60, spin) end end,
  ["a loop in clean-up"] = function() cw.with(spin, spin) end,
} do
  budgeted("the budget stops " .. name, function()
    raises("CPU budget exceeded", in_child, spinner)
  end)
end

-- With the collector stopped, and always on Lua 5.1, the check for a finalizer displaces the hook.
budgeted("the budget stops a loop of scopes that never wait", function()
  collectgarbage("stop")
  cw.with(function() collectgarbage("restart") end, function()
    raises("CPU budget exceeded", in_child, function()
      local start = os.clock()
      while os.clock() - start < 60 do cw.timeout(60, os.clock) end
    end)
  end)
end)

budgeted("clean-up runs after the budget is spent, and the traceback shows the spin", function()
  local cleaned
  local _, err = pcall(in_child, cw.with, function() cleaned = cw.sleep(0.001) end, function()
    spin()
  end)
  assert(cleaned)
  check.contains(cw.traceback(err), "spin")
end)

budgeted("each wait renews the budget", function()
  local function work()
    local start = os.clock()
    while os.clock() - start < 0.1 do
      for _ = 1, 5000 do end
      cw.pause()
    end
  end
  equal(pcall(in_child, work), true)
end)

budgeted("a wait that ends at once renews the budget too", function()
  local event = cw.event()
  event:set()
  in_child(function()
    for _ = 1, 50 do
      local start = os.clock()
      repeat until os.clock() - start > 0.002
      event:wait()
    end
  end)
end)

check.test("in a simulation, each wait renews the budget", function()
  cw.budget(0.02)
  local ok, err = pcall(cw.simulate, function()
    local start = os.clock()
    while os.clock() - start < 0.1 do cw.sleep(1) end
  end)
  cw.budget(math.huge)
  if jit then jit.on() end
  assert(ok, err)
end)

check.test("a budget must be positive", function()
  raises("positive", cw.budget, 0)
end)
