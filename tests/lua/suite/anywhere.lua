-- Waits work wherever Lua code runs, and are refused where they cannot.
local check = require "check"
local cw = require "coweave"
local task, equal, list, raises = check.task, check.equal, check.list, check.raises

local function slowly(...)
  cw.pause()
  return ...
end

-- Runs `body` in two tasks at once, so that every wait switches to the other.
local function twice(name, body)
  task(name, function()
    cw.group(function(g)
      g:spawn(body)
      g:spawn(body)
    end)
  end)
end

twice("a generator that sleeps gives its loop the values and nothing else", function()
  local seen = {}
  for value in coroutine.wrap(function()
    for i = 1, 3 do
      cw.sleep(0.001)
      coroutine.yield(i)
    end
  end) do
    seen[#seen + 1] = value
  end
  equal(table.concat(seen, " "), "1 2 3")
end)

twice("a wait works under pcall, and in xpcall's handler", function()
  equal(list(pcall(slowly, 1)), "true 1")
  equal(list(xpcall(function() error("boom", 0) end, slowly)), "false boom")
end)

twice("a wait works in metamethods", function()
  local object = setmetatable({}, {
    __index = function(_, key) return slowly(key) end,
    __add = function(_, n) return slowly(n) end,
    __tostring = function() return slowly("text") end,
  })
  equal(list(object.key, object + 2, object), "key 2 text")
end)

twice("a wait works in library callbacks", function()
  local numbers = { 3, 1, 4, 5, 2 }
  table.sort(numbers, function(a, b) return slowly(a < b) end)
  equal(table.concat(numbers):gsub(".", function(c) return slowly(c .. c) end), "1122334455")
end)

-- LuaJIT's compiled code runs on whichever thread it believes to have run last.
task("a hot loop straight after a caught cancellation runs on its own thread", function()
  local sum = 0
  local function catch_and_count()
    pcall(check.forever)
    for i = 1, 200 do sum = sum + #{ i } end
  end
  for _ = 1, 200 do check.cancel(catch_and_count) end
  equal(sum, 40000)
end)

task("a bare yield at the top of a task is an error", function()
  raises("yield", cw.group, function(g) g:spawn(coroutine.yield) end)
  raises("yield", cw.group, function(g) g:spawn(function() coroutine.yield() end) end)
end)

task("a coroutine cannot yield out of a timeout that it opened", function()
  raises("yield", coroutine.wrap(function() cw.timeout(60, coroutine.yield) end))
end)

task("the coroutine of a waiting task cannot be resumed or closed", function()
  local channel, waiting, received = cw.channel(), {}, {}
  local function receive()
    waiting[#waiting + 1] = coroutine.running()
    local value = channel:recv()
    received[#received + 1] = value
  end
  cw.group(function(g)
    g:spawn(receive)
    g:spawn(coroutine.wrap(receive))
    cw.pause()
    equal(#waiting, 2)
    for _, co in ipairs(waiting) do
      equal(coroutine.resume(co, "intruder"), false)
      if coroutine.close then raises("cannot close", coroutine.close, co) end
    end
    channel:send("a")
    channel:send("b")
  end)
  equal(table.concat(received), "ab")
end)

task("a wait in __gc is an error, and collection goes on", function()
  local err, later
  check.litter(function() err = select(2, pcall(cw.sleep, 0.001)) end)
  check.collect()
  check.contains(err, "finalizer")
  check.litter(function() later = true end)
  local last = {}
  while not later and #last < 1e6 do last[#last + 1] = {} end
  assert(later)
end)

task("a wait in a coroutine that __gc resumes is refused, or harmless", function()
  local waited, lua_tells
  check.litter(function()
    lua_tells = not collectgarbage("count") -- from 5.4.4
    waited = pcall(coroutine.wrap(function() cw.pause() end))
  end)
  check.collect()
  equal(waited, not (check.is_jit or lua_tells))
end)

task("a wait works while the script has stopped the collector", function()
  collectgarbage("stop")
  local ok, err = pcall(cw.pause)
  collectgarbage("restart")
  assert(ok, err)
end)

task("scopes nested without end are a C stack overflow", function()
  local function nest() cw.timeout(60, nest) end
  raises("stack overflow", nest)
end)
