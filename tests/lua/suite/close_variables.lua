-- Lua 5.4 and later only: the others cannot parse it.
local check = require "check"
local cw = require "coweave"
local task, equal = check.task, check.equal

local function guard(on_close)
  return setmetatable({}, { __close = function(_, err) on_close(err) end })
end

for name, ending in pairs {
  raises = function() error("boom", 0) end,
  ["is cancelled"] = check.forever,
  ["swallows its cancellation"] = function() while true do pcall(check.forever) end end,
  ["is cancelled in a generator"] = function() coroutine.wrap(check.forever)() end,
} do
  task("variables are closed at once, and may wait in a shield, when a task " .. name, function()
    local seen
    collectgarbage("stop")
    pcall(check.cancel, function()
      local _ <close> = guard(function(err)
        assert(cw.shield(60, cw.sleep, 0.001))
        seen = err
      end)
      ending()
    end)
    collectgarbage("restart")
    equal(seen, name == "raises" and "boom" or cw.CANCELLED)
  end)
end

task("handles work with <close>", function()
  local kept = {}
  do
    local channel <close> = cw.channel(1)
    local listener <close> = cw.listen("127.0.0.1", 0)
    local stream <close> = cw.connect("127.0.0.1", listener:port())
    kept.channel, kept.listener, kept.stream = channel, listener, stream
  end
  equal(select(3, kept.channel:send(1)), cw.ECLOSED)
  check.raises("closed listener", kept.listener.port, kept.listener)
  check.raises("closed stream", kept.stream.read, kept.stream)
end)

task("an error caught during clean-up leaves the first traceback alone", function()
  local function origin() error("first") end
  local _, err = pcall(cw.group, function(g)
    g:spawn(function()
      local _ <close> = guard(function() pcall(cw.shield, 60, error, "second") end)
      origin()
    end)
  end)
  check.contains(cw.traceback(err), "origin")
end)
