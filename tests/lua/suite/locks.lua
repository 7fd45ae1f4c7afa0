-- Mutexes, conditions, events, semaphores and resource pools.
local check = require "check"
local cw = require "coweave"
local task, equal, list, raises = check.task, check.equal, check.list, check.raises

for name, case in pairs {
  mutex = { function() return cw.mutex() end, 1, "lock", "try_lock" },
  semaphore = { function() return cw.semaphore(2) end, 2, "acquire", "try_acquire" },
  pool = { function() return cw.resource_pool { {}, {}, {} } end, 3, "acquire", "try_acquire" },
} do
  local make, places, take, try = case[1], case[2], case[3], case[4]

  task("a " .. name .. " admits no more than it may, first come, first served", function()
    local lock, inside, most, order = make(), 0, 0, {}
    local function visit(...)
      order[#order + 1], inside = select(-1, ...), inside + 1
      most = math.max(most, inside)
      cw.pause()
      inside = inside - 1
    end
    cw.group(function(g)
      for i = 1, 6 do g:spawn(lock.with, lock, visit, i) end
    end)
    equal(list(most, table.concat(order)), places .. " 123456")
  end)

  task("a " .. name .. " gets its place back after an error, a cancellation or a close", function()
    local lock = make()
    raises("boom", lock.with, lock, function() error("boom") end)
    equal(cw.timeout(0.001, lock.with, lock, check.forever), false)
    local guard = select(-1, lock[take](lock))
    assert(guard:close() and guard:close())
    local guards = {}
    for i = 1, places do guards[i] = select(-1, assert(lock[try](lock))) end
    equal(select(3, lock[try](lock)), cw.EWOULDBLOCK)
    for _, each in ipairs(guards) do each:close() end
  end)

  task("a collected guard leaves the " .. name .. " taken", function()
    local lock = make()
    for _ = 1, places do lock[take](lock) end
    check.collect()
    equal(select(3, lock[try](lock)), cw.EWOULDBLOCK)
    lock:close()
  end)
end

task("only the holder unlocks a mutex, and it cannot lock it again", function()
  local mutex = cw.mutex()
  raises("does not hold", mutex.unlock, mutex)
  local guard = mutex:lock()
  raises("holds the mutex already", mutex.lock, mutex)
  raises("does not hold", check.in_child, mutex.unlock, mutex)
  raises("another task took the mutex", check.in_child, guard.close, guard)
  guard:close()
  equal(list(mutex:with(list, 1, 2)), "1 2")
end)

task("a cancelled task's mutex and resources go back when it ends", function()
  local mutex, pool = cw.mutex(), cw.resource_pool { "only" }
  check.cancel(function()
    mutex:lock()
    pool:acquire()
    check.forever()
  end)
  equal(mutex:with(pool.with, pool, tostring), "only")
end)

task("signal wakes one waiter and broadcast the rest, each holding the mutex", function()
  local mutex, condition, woken = cw.mutex(), cw.condition(), 0
  raises("does not hold", condition.wait, condition, mutex)
  cw.group(function(g)
    for _ = 1, 3 do
      g:spawn(function()
        mutex:lock()
        assert(condition:wait(mutex))
        woken = woken + 1
        mutex:unlock()
      end)
    end
    cw.pause()
    condition:signal()
    cw.sleep(0.001)
    mutex:with(function() equal(woken, 1) end)
    condition:broadcast()
  end)
  equal(woken, 3)
end)

task("a cancelled condition wait raises with the mutex held", function()
  local mutex, condition = cw.mutex(), cw.condition()
  mutex:lock()
  equal(cw.timeout(0.001, condition.wait, condition, mutex), false)
  assert(mutex:unlock())
end)

task("an event stays set until it is cleared", function()
  local event = cw.event()
  equal(event:is_set(), false)
  event:set()
  assert(event:is_set() and event:wait() and event:wait())
  event:clear()
  equal(cw.timeout(0.001, event.wait, event), false)
end)

task("a pool takes back only what the task holds, equal values included", function()
  local pool = cw.resource_pool { "same", "same" }
  raises("does not hold", pool.release, pool, "same")
  equal(list(pool:acquire(), (pool:acquire())), "same same")
  raises("does not hold", pool.release, pool, "other")
  raises("does not hold", check.in_child, pool.release, pool, "same")
  assert(pool:release("same") and pool:release("same"))
  raises("does not hold", pool.release, pool, "same")
  raises("at least one", cw.resource_pool, {})
  raises("holes", cw.resource_pool, { 1, nil, 3, name = 4 })
end)

task("a lock may be closed from inside its own block", function()
  local mutex, pool = cw.mutex(), cw.resource_pool { 1 }
  assert(mutex:with(mutex.close, mutex))
  assert(pool:with(function() return pool:close() end))
end)

task("a pool takes back a value that is equal to one that the task holds", function()
  local object = {}
  local pool = cw.resource_pool { 1, 1, "text", true, 0.5, object, print }
  check.raises("does not hold", pool.release, pool, 1)
  for _ = 1, 7 do assert(pool:acquire()) end
  check.in_child(check.raises, "does not hold", pool.release, pool, object)
  for _, value in ipairs { 1.0, 1, "te" .. "xt", true, 0.5, object, print } do
    assert(pool:release(value))
  end
  for _, value in ipairs { 1, "text", false, {} } do
    check.raises("does not hold", pool.release, pool, value)
  end
end)
