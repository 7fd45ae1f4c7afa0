-- usage: LUA benches/lua/scaling.lua [N]
-- Runs each operation on N objects and on 10 N. Linear cost makes the second take 10 times as long,
-- and quadratic cost 100 times. It fails above 30.
local cw = require "coweave"

local N, LIMIT, ROUNDS = tonumber((...)) or 1000, 30, 5

local function list(n, make)
  local items = {}
  for i = 1, n do items[i] = make(i) end
  return items
end

local function forever()
  cw.sleep(math.huge)
end

--- Parks n tasks in `wait`, and then calls `finish`, if any, with their group.
local function parked(n, wait, finish)
  cw.group(function(g)
    for i = 1, n do g:spawn(wait, i) end
    cw.pause()
    if finish then finish(g) end
  end)
end

local function cancel(g)
  g:cancel()
end

local operations = {
  { "spawn and cancel", function(n) parked(n, forever, cancel) end },
  { "timeouts", function(n) parked(n, function(i) cw.timeout(n - i + 1, forever) end) end },
  { "shields", function(n) parked(n, function(i) cw.shield(i, forever) end, cancel) end },
  { "cancel task handles, last first", function(n)
    local tasks = list(n, function() return cw.start(forever) end)
    cw.pause()
    for i = n, 1, -1 do tasks[i]:cancel() end
    for i = 1, n do tasks[i]:join() end
  end },
  { "an error along a chain of joins", function(n)
    local last = cw.start(error, {})
    for _ = 1, n do last = cw.start(function(before) before:join() end, last) end
    assert(not pcall(last.join, last))
  end },
  { "gather, last first", function(n)
    cw.gather(list(n, function(i) return function() return cw.sleep(n - i) end end))
  end },
  { "race", function(n)
    cw.race(list(n, function(i) return i == n and cw.pause or forever end))
  end },
  { "fill and drain a channel", function(n)
    local channel = cw.channel(n)
    for i = 1, n do channel:send { i } end
    for _ = 1, n do channel:recv() end
  end },
  { "receivers on one channel", function(n)
    local channel = cw.channel()
    parked(n, function() channel:recv() end, function()
      for i = 1, n do channel:send(i) end
    end)
  end },
  { "one select over all channels", function(n)
    local cases = list(n, function() return { recv = cw.channel(1) } end)
    cw.spawn(cases[n].recv.send, cases[n].recv, true)
    assert(cw.select(cases) == n)
  end },
  { "waits on one future", function(n)
    local future, promise = cw.future()
    parked(n, function() future:wait() end, function() promise:complete() end)
  end },
  { "contenders for one mutex", function(n)
    local mutex = cw.mutex()
    parked(n, function() mutex:with(cw.pause) end)
  end },
  { "one task holds all mutexes", function(n)
    local guards = list(n, function() return cw.mutex():lock() end)
    for i = 1, n do guards[i]:close() end
  end },
  { "release a pool's items by value", function(n)
    local pool = cw.resource_pool(list(n, function() return {} end))
    local items = list(n, function() return pool:acquire() end)
    for i = 1, n do pool:release(items[i]) end
  end },
  { "release a pool's equal items", function(n)
    local pool = cw.resource_pool(list(n, function() return true end))
    parked(n, function(i)
      pool:acquire()
      cw.sleep(n - i)
      pool:release(true)
    end)
  end },
  { "require one module", function(n)
    package.preload.slow, package.loaded.slow = cw.pause, nil
    parked(n, function() require "slow" end)
  end },
  { "make and collect handles", function(n)
    list(n, function() return cw.event() end)
    collectgarbage()
  end },
  { "dump", function(n)
    parked(n, forever, function(g)
      cw.dump()
      g:cancel()
    end)
  end },
}

local function seconds(operation, n)
  local best = math.huge
  for _ = 1, ROUNDS do
    collectgarbage()
    collectgarbage()
    local start = os.clock()
    cw.simulate(operation, n)
    best = math.min(best, os.clock() - start)
  end
  return best
end

local missed = 0
print(("%-34s %10d %10d  ratio"):format(jit and jit.version or _VERSION, N, 10 * N))
for _, row in ipairs(operations) do
  local few, many = seconds(row[2], N), seconds(row[2], 10 * N)
  print(("%-34s %7.2f ms %7.2f ms  %5.1f"):format(row[1], few * 1e3, many * 1e3, many / few))
  missed = missed + (many / few > LIMIT and 1 or 0)
end
assert(missed == 0, missed .. " operations grow too fast")
