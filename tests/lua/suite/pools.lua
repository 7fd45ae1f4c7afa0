-- Connection pools, discarding from a resource pool, and reader-writer locks.
local check = require "check"
local cw = require "coweave"
local task, equal, list, raises = check.task, check.equal, check.list, check.raises

task("no user of a connection pool gets the reply to another's query", function()
  local answering, opened = cw.event(), 0
  local pool = cw.connection_pool(1, function()
    local near, far = cw.stream_pair_in_memory()
    opened = opened + 1
    cw.spawn(cw.with, far, function()
      for line in far:lines() do
        answering:wait()
        far:write(line .. "\n")
      end
    end)
    return near
  end)
  local function query(connection, text)
    assert(connection:write(text .. "\n"))
    return connection:read_line()
  end
  check.cancel(pool.with, pool, query, "cancelled")
  pool:with(function(connection) cw.timeout(0.001, query, connection, "late") end)
  pool:with(function(connection) return not connection:write("failed\n"), "message" end)
  raises("oops", pool.with, pool, function(connection)
    connection:write("raised\n")
    error("oops")
  end)
  check.cancel(function() query(pool:acquire(), "abandoned") end)
  answering:set()
  equal(list(pool:with(query, "mine"), pool:with(query, "also mine")), "mine also mine")
  equal(opened, 6)
  pool:close()
end)

--- A pool of numbered connections, and the list of those that it has closed.
local function numbered_pool(limit)
  local opened, closed = 0, {}
  return cw.connection_pool(limit, function()
    cw.pause()
    opened = opened + 1
    return opened
  end, function(number) closed[#closed + 1] = number end), closed
end

task("connections are opened on demand up to the limit, and closed with the pool", function()
  local pool, closed = numbered_pool(3)
  equal(list(pool:with(tostring), pool:with(function() return nil end), pool:with(tostring)),
    "1 nil 1")
  cw.group(function(g)
    for _ = 1, 50 do g:spawn(pool.with, pool, function() cw.sleep(0.001) end) end
  end)
  local held, lease = pool:acquire()
  pool:close()
  equal(#closed, 2)
  lease:release()
  equal(list(#closed, closed[3]), list(3, held))
end)

task("a lease keeps its connection only if it is released", function()
  local pool, closed = numbered_pool(1)
  select(2, pool:acquire()):release()
  local connection, lease = pool:acquire()
  check.in_child(raises, "another task", lease.release, lease)
  lease:close()
  equal(list(connection, closed[1], pool:with(tostring)), "1 1 2")
  pool:close()
end)

task("a failure to open is returned or raised, and frees the place", function()
  local ways = { function() return nil, "refused", 111 end, function() error("oops") end,
    function() end, function() return {} end }
  local pool = cw.connection_pool(1, function() return table.remove(ways, 1)() end)
  equal(list(pool:with(error)), "nil refused 111")
  raises("oops", pool.acquire, pool)
  raises("no connection", pool.acquire, pool)
  equal(pool:with(type), "table")
  pool:close()
end)

task("closing a connection pool ends the acquires that open and queue", function()
  local pool, closed = numbered_pool(1)
  cw.group(function(g)
    for _ = 1, 2 do
      g:spawn(function() equal(select(3, pool:acquire()), cw.ECLOSED) end)
    end
    g:spawn(pool.close, pool)
  end)
  equal(closed[1], 1)
end)

task("a resource pool discards an item, for another or for good", function()
  local pool = cw.resource_pool { "same", "same" }
  raises("does not hold", pool.discard, pool, "same")
  pool:with(function(item) pool:discard(item, "new") end)
  equal(list((pool:acquire()), (pool:acquire())), "new same")
  assert(pool:discard("same") and pool:release("new"))
  equal(pool:acquire(), "new")
  equal(select(3, pool:try_acquire()), cw.EWOULDBLOCK)
  assert(pool:discard("new"))
  equal(select(3, pool:acquire()), cw.ECLOSED)
end)

task("an rwlock lets readers in together, and none past a writer that waits", function()
  local lock, order = cw.rwlock(), {}
  local function note(name) order[#order + 1] = name end
  cw.group(function(g)
    local guard = lock:read()
    raises("already", lock.write, lock)
    g:spawn(lock.with_read, lock, note, "a")
    g:spawn(lock.with_write, lock, note, "B")
    g:spawn(lock.with_read, lock, note, "c")
    cw.pause()
    check.in_child(function() equal(select(3, lock:try_read()), cw.EWOULDBLOCK) end)
    note("x")
    guard:close()
  end)
  equal(table.concat(order), "axBc")
  raises("does not hold", lock.unlock, lock)
  assert(lock:try_write() and lock:unlock())
end)
