-- Coverage tools and debuggers see into tasks.
local check = require "check"
local cw = require "coweave"

local function here()
  return debug.getinfo(2, "l").currentline
end

check.test("a hook set with debug.sethook sees the lines of every kind of task", function()
  local seen, lines = {}, {}
  local function note() lines[#lines + 1] = here() end
  local function counted(run)
    seen = {}
    run()
    assert(seen[lines[#lines]], "the hook missed a task")
  end
  if jit then jit.off() jit.flush() end
  debug.sethook(function(_, line) seen[line] = true end, "l")
  cw.with(function()
    debug.sethook()
    if jit then jit.on() end
  end, function()
    counted(function() cw.run(note) end)
    counted(function() cw.simulate(check.in_child, check.in_child, note) end)
    counted(function() cw.run(cw.spawn, note) end)
    counted(function() cw.run(function() cw.start(note):join() end) end)
    counted(function() cw.run(cw.gather, { note }) end)
    counted(function() cw.run(cw.race, { note }) end)
  end)
  check.equal(#lines, 6)
  check.equal(cw.run(debug.gethook), nil)
end)

check.task("a finished task does not keep its hook's function alive", function()
  local alive = setmetatable({}, { __mode = "k" })
  check.in_child(function()
    local function hook() return alive end
    alive[hook] = true
    debug.sethook(hook, "l")
    check.in_child(cw.pause)
    debug.sethook()
  end)
  check.collect()
  check.equal(next(alive), nil)
end)
