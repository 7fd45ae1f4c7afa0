-- Debian's client libraries, unchanged, against Redis and nginx. `with-servers` starts those.
-- luacheck: globals ngx
local check = require "check"
local cw = require "coweave"
local task, equal = check.task, check.equal

local socket = require("coweave.socket").install()
ngx = require "coweave.ngx"
local resty_redis = require "nginx.redis"

local CLIENTS, PASSWORD = 500, os.getenv "PASSWORD"
local REDIS, NGINX = tonumber(os.getenv "REDIS_PORT"), tonumber(os.getenv "NGINX_PORT")

--- Runs `client(i)` in each of 500 tasks, and `meanwhile` beside them. All must run at once.
local function all_at_once(client, meanwhile, tries)
  local running, most, finished = 0, 0, 0
  cw.group(function(g)
    for i = 1, CLIENTS do
      g:spawn(function()
        running = running + 1
        most = math.max(most, running)
        client(i)
        running, finished = running - 1, finished + 1
      end)
    end
    if meanwhile then meanwhile() end
  end)
  equal(finished, CLIENTS)
  -- A client that is held up until its reply has come never waits, and ends before the rest start.
  tries = tries or 1
  if most < CLIENTS and tries < 5 then return all_at_once(client, meanwhile, tries + 1) end
  equal(most, CLIENTS)
end

local function resty(options)
  local red = resty_redis:new()
  assert(red:connect("127.0.0.1", REDIS, options or {}))
  if red:get_reused_times() == 0 then assert(red:auth(PASSWORD)) end
  return red
end

local function until_blocked(count)
  local red = resty { pool = "observer" }
  while not assert(red:info("clients")):find("blocked_clients:" .. count .. "\r") do
    cw.sleep(0.01)
  end
  return red
end

--- Once Redis itself says that every client is waiting, gives each its own item.
local function release_all()
  local red = until_blocked(CLIENTS)
  for i = 1, CLIENTS do
    assert(red:rpush("list" .. i, "item" .. i))
  end
end

task("lua-resty-redis serves 500 at a time, and then reuses their connections", function()
  for round = 0, 1 do
    all_at_once(function(i)
      local red = resty { pool_size = CLIENTS }
      equal(red:get_reused_times(), round)
      equal(assert(red:blpop("list" .. i, 0))[2], "item" .. i)
      red:init_pipeline()
      red:set("key" .. i, ("x"):rep(i))
      red:get("key" .. i)
      red:get("missing")
      local replies = assert(red:commit_pipeline())
      equal(replies[2], ("x"):rep(i))
      equal(replies[3], ngx.null)
      assert(red:set_keepalive())
    end, release_all)
  end
end)

task("500 users of lua-resty-redis share 10 connections, and none gets another's reply", function()
  local options = { pool = "small", pool_size = 10, backlog = CLIENTS }
  all_at_once(function(i)
    local red = resty(options)
    if i % 10 == 0 then -- this reply would come late
      assert(not cw.timeout(0.001, red.blpop, red, "late", 0))
      equal(check.list(red:set_keepalive()), "nil invalid connection")
    else
      equal(red:echo("mine" .. i), "mine" .. i)
      assert(red:set_keepalive())
    end
  end)
  until_blocked(0)
end)

task("cosockets make a TLS handshake once for a connection that is kept alive", function()
  local function fetch(name)
    local sock = assert(ngx.socket.connect("127.0.0.1", NGINX, { pool_size = CLIENTS }))
    local ok, message = sock:sslhandshake(nil, name, true)
    if not ok then return message end
    assert(sock:send("GET /0.2 HTTP/1.1\r\nHost: localhost\r\n\r\n"))
    check.contains(sock:receiveuntil("\r\n0\r\n\r\n")(), "slept")
    local reuses = sock:getreusedtimes()
    assert(sock:setkeepalive())
    return reuses
  end
  check.contains(fetch(), "certificate")
  assert(ngx.set_trusted_certificate(os.getenv "CERTIFICATE"))
  check.contains(fetch("other.test"), "name")
  all_at_once(function()
    assert(type(fetch()) == "number")
  end)
  assert(fetch() > 0)
  check.contains(fetch("other.test"), "not verified for this name")
  assert(fetch() > 0)
  assert(ngx.set_trusted_certificate(os.getenv "CERTIFICATES" .. "/root.pem"))
  check.contains(fetch(), "not verified for this name")
end)

-- The rest needs LuaSocket's C module `mime.core`, or assigns to a loop's variable.
if _VERSION == "Lua 5.5" then
  print("excluded: socket.http and lua-redis, which Debian 12 does not have for Lua 5.5")
  return
end
local http, https, ltn12, redis =
  require "socket.http", require "ssl.https", require "ltn12", require "redis"

local function lua_redis()
  local client = redis.connect("127.0.0.1", REDIS)
  client:auth(PASSWORD)
  return client
end

task("lua-redis serves 500 at a time", function()
  all_at_once(function(i)
    local client = lua_redis()
    equal(client:blpop("list" .. i, 0)[2], "item" .. i)
    assert(client:set("key" .. i, i))
    equal(client:incr("key" .. i), i + 1)
    equal(
      client:transaction(function(batch)
        batch:incr("key" .. i)
      end)[1],
      i + 2
    )
    client:quit()
  end, release_all)
end)

task("a loop that retries lua-redis under pcall can be cancelled", function()
  local client, tries = lua_redis(), 0
  assert(not cw.timeout(0.01, function()
    repeat
      tries = tries + 1
    until pcall(client.blpop, client, "never", 0)
  end))
  assert(tries < 100, tries)
  client.network.socket:close()
  until_blocked(0)
end)

for _, url in ipairs { "http://127.0.0.2:%d/0.2", "https://127.0.0.1:%d/0.2" } do
  task("socket.http fetches 500 at a time from " .. url, function()
    all_at_once(function()
      local body, status, headers = http.request(url:format(NGINX))
      equal(check.list(body, status), "slept 200")
      equal(headers["transfer-encoding"], "chunked")
    end)
  end)
end

task("ssl.https verifies when it is asked to", function()
  local function fetch(cafile)
    local url = ("https://127.0.0.1:%d/0"):format(NGINX)
    return check.list(
      https.request { url = url, verify = "peer", cafile = cafile, sink = ltn12.sink.null() }
    )
  end
  check.contains(fetch(os.getenv "CERTIFICATE"), "1 200")
  check.contains(fetch(os.getenv "CERTIFICATES" .. "/root.pem"), "nil the ")
end)

for _, scheme in ipairs { "http", "https" } do
  task("a cancelled " .. scheme .. " request is not retried, and closes its connection", function()
    local silent, tries = assert(socket.bind("127.0.0.1", 0)), 0
    local url = ("%s://127.0.0.1:%d/"):format(scheme, (select(2, silent:getsockname())))
    collectgarbage("stop")
    local accepted = cw.group(function(g)
      local request = g:start(function()
        repeat
          tries = tries + 1
        until http.request(url)
      end)
      local accepted = assert(silent:accept())
      assert(accepted:receive(1))
      request:cancel()
      return accepted
    end)
    assert(accepted:receive("*a"))
    collectgarbage("restart")
    equal(tries, 1)
  end)
end
