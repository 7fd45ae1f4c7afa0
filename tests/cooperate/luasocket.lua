-- cw.cooperate with unmodified LuaSocket, against the Redis server that `with-servers` starts.
local cw = require "coweave"
local socket = require "socket"

local function connect()
  local redis = assert(socket.connect("localhost", tonumber(os.getenv "REDIS_PORT")))
  assert(redis:send("AUTH " .. os.getenv "PASSWORD" .. "\r\n"))
  assert(redis:receive() == "+OK")
  return redis
end

-- It does not raise, since a deadline may pass before the request is sent.
local function slow_call(redis, seconds)
  return redis:send("BLPOP nothing " .. seconds .. "\r\n") and redis:receive()
end

-- Whether a sleep lets another task run.
local function is_inside()
  local has_run, answer = false, nil
  cw.group(function(g)
    g:spawn(function() has_run = true end)
    socket.sleep(0.001)
    answer = has_run
  end)
  return answer
end

cw.run(function()
  local calls, connected, under_way, most = 8, 0, 0, 0
  cw.group(function(g)
    for _ = 1, calls do
      g:spawn(cw.cooperate, function()
        local redis = connect()
        connected = connected + 1
        while connected < calls do cw.sleep(0.001) end
        -- On a busy machine, one call may have its answer before the next has begun.
        for _ = 1, 5 do
          under_way = under_way + 1
          most = math.max(most, under_way)
          assert(slow_call(redis, 0.3) == "*-1")
          under_way = under_way - 1
          if most == calls then break end
        end
        redis:close()
      end)
    end
  end)
  assert(most == calls, "the calls did not overlap")

  local redis = cw.cooperate(connect)
  local finished = cw.timeout(0.1, function()
    return cw.cooperate(slow_call, redis, 3600)
  end)
  assert(finished == false)
  redis:close()

  -- A module that raises after a wait leaves LuaJIT wrong about which thread is running.
  local function compute()
    local list = {}
    for i = 1, 1000 do list[i % 7 + 1] = { i } end
    return #list
  end
  assert(compute() == 7)
  cw.group(function(g)
    local is_done = false
    g:spawn(function() while not is_done do cw.sleep(0.0005) end end)
    for _ = 1, 20 do
      cw.timeout(0.002, cw.cooperate, function()
        local ok = pcall(socket.select, nil, nil, 3600)
        assert(compute() == 7 and not ok)
      end)
    end
    is_done = true
  end)

  local first, second, third = cw.cooperate(function(...) return is_inside(), ... end, nil, 3)
  assert(first == true and second == nil and third == 3)
  local raised = {}
  assert(select(2, pcall(cw.cooperate, error, raised)) == raised)
  assert(not is_inside())
  assert(not pcall(coroutine.wrap(function() cw.cooperate(coroutine.yield) end)))
  assert(not is_inside())
  assert(not pcall(cw.cooperate, 5))
end)
assert(not pcall(cw.cooperate, print))
print "luasocket: passed"
