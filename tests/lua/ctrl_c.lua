-- Ctrl-C in a stock interpreter. Each test runs a script in another one, and sends it the signal.
local check = require "check"
local cw = require "coweave"
local equal = check.equal

local PRELUDE = [[
  io.stdout:setvbuf("no")
  local cw = require "coweave"
  if jit then jit.off() end
  local function forever() cw.sleep(3600) end
  local function spin() while true do end end
  local function clean_up() cw.shield(60, function() cw.sleep(0.01) print("cleaned") end) end
]]

local function interrupt(child)
  if not check.is_windows then return assert(child:kill(cw.SIGINT)) end
  -- Ctrl-C goes to every process on the console, and this one must live.
  cw.with(assert(cw.signals(cw.SIGINT)), function(caught)
    equal(assert(cw.process { "helper", "ctrl-c" }):wait(), 0)
    assert(caught:wait())
  end)
end

local function start(source)
  local child = assert(cw.process({ arg[-1], "-e", PRELUDE .. source },
    { output = "pipe", error = "output" }))
  return child, function() return child:output():read_line() end
end

local function ends_interrupted(child, line)
  check.contains(line(), "interrupted!")
  equal(child:wait(), 1)
end

for name, body in pairs {
  ["sleeps"] = "print('ready') forever()",
  ["only pauses"] = "print('ready') while true do cw.pause() end",
  ["computes"] = "print('ready') spin()",
  ["computes after a wait"] = "cw.sleep(0.001) print('ready') spin()",
  ["computes in a group"] =
    "cw.group(function(g) g:spawn(print, 'ready') g:spawn(spin) g:spawn(spin) end)",
  ["computes in the background"] = "cw.spawn(function() print('ready') spin() end) forever()",
  ["has closed its signal set"] = "cw.signals(cw.SIGINT):close() print('ready') forever()",
} do
  check.task("Ctrl-C cancels a script that " .. name .. ", and its clean-up runs", function()
    local child, line = start("cw.run(cw.with, clean_up, function() " .. body .. " end)")
    equal(line(), "ready")
    interrupt(child)
    equal(line(), "cleaned")
    ends_interrupted(child, line)
  end)
end

check.task("Ctrl-C does not stop clean-up that computes", function()
  local child, line = start([[
    cw.run(cw.with, function()
      local start = os.clock()
      repeat until os.clock() - start > 0.15
      print("cleaned")
    end, function() print("ready") forever() end)]])
  equal(line(), "ready")
  interrupt(child)
  equal(line(), "cleaned")
  ends_interrupted(child, line)
end)

check.task("a script can catch the interruption, and run again", function()
  local child, line = start([[
    for _ = 1, 2 do print(select(2, pcall(cw.run, function() print("ready") forever() end))) end]])
  for _ = 1, 2 do
    equal(line(), "ready")
    interrupt(child)
    check.contains(line(), "interrupted!")
  end
  equal(child:wait(), 0)
end)

for when, source in pairs {
  before = "local s = cw.signals(cw.SIGINT) cw.run(function() print('ready') print(s:wait()) end)",
  during = "cw.run(function() local s = cw.signals(cw.SIGINT) print('ready') print(s:wait()) end)",
} do
  check.task("a signal set that was opened " .. when .. " the run gets Ctrl-C instead", function()
    local child, line = start(source)
    equal(line(), "ready")
    interrupt(child)
    equal(tonumber(line()), cw.SIGINT)
    equal(child:wait(), 0)
  end)
end

check.task("after the run, Ctrl-C is the interpreter's again", function()
  local child, line = start("cw.run(cw.pause) print('ready') spin()")
  equal(line(), "ready")
  interrupt(child)
  ends_interrupted(child, line)
end)

local START_CHILDREN = check.is_windows and [[
  local group = assert(cw.process({ "helper", "orphan" }, { output = "pipe", own_group = true }))
  group:output():read_line()
  print("ready")
]] or [[
  local plain = assert(cw.process { "sleep", "300" })
  local group = assert(cw.process({ "sh", "-c", "sleep 300 & echo ready; wait" },
    { own_group = true }))
]]

check.task("a second Ctrl-C ends the process and its children", function()
  local child, line = start([[
    cw.run(function() ]] .. START_CHILDREN .. [[
      pcall(forever)
      print("cleaning")
      cw.shield(math.huge, forever)
      return plain, group
    end)]])
  equal(line(), "ready")
  interrupt(child)
  equal(line(), "cleaning")
  interrupt(child)
  equal(select(2, child:wait()), cw.SIGINT)
  -- The children share the pipe, so it ends only when they all have.
  equal(line(), nil)
end)
