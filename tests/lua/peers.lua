-- Scripts against real programs, started here on loopback: redis-server, and wrk.
local check = require "check"
local cw = require "coweave"

local function free_port()
  return cw.with(assert(cw.listen("127.0.0.1", 0)), function(l) return l:port() end)
end

local function command(stream, ...)
  local parts = { "*" .. select("#", ...) }
  for _, word in ipairs { ... } do
    parts[#parts + 1] = "$" .. #word .. "\r\n" .. word
  end
  assert(stream:write(table.concat(parts, "\r\n"), "\r\n"))
  local line = stream:read_line()
  return line and (line:find("^%$") and stream:read_line() or line:sub(2))
end

--- Returns the server and its port. It cannot pick one itself, and another program may take the
--- one that was free.
local function start_redis()
  local log
  for _ = 1, 10 do
    local port = free_port()
    local server = assert(cw.process({ "redis-server", "--bind", "127.0.0.1",
      "--port", tostring(port), "--save", "", "--tcp-backlog", "2048" }, { output = "pipe" }))
    for line in server:output():lines() do
      if line:find("Ready to accept") then return server, port end
      log = line
    end
    server:close()
  end
  error("redis-server did not start: " .. tostring(log))
end

check.task("a thousand tasks talk to redis-server at once", function()
  local server, port = start_redis()
  cw.with(server, function()
    local control = assert(cw.connect("127.0.0.1", port))
    local connected, go = cw.channel(1000), cw.channel()
    cw.group(function(g)
      for i = 1, 1000 do
        g:spawn(function()
          cw.with(assert(cw.connect("127.0.0.1", port)), function(stream)
            check.equal(command(stream, "SET", "key" .. i, "value" .. i), "OK")
            connected:send(true)
            go:recv()
            for _ = 1, 10 do command(stream, "INCR", "count") end
            check.equal(command(stream, "GET", "key" .. i), "value" .. i)
          end)
        end)
      end
      for _ = 1, 1000 do connected:recv() end
      go:close()
    end)
    check.equal(command(control, "GET", "count"), "10000")
  end)
end)

--- Serves wrk for a second. Returns how many of its requests were answered in that time.
local function serve_wrk()
  local listener, answered, report = assert(cw.listen("127.0.0.1", 0)), 0, os.tmpname()
  local function serve(stream)
    for line in function() return stream:read_line() end do
      if line == "" then
        answered = answered + 1
        stream:write("HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello")
      end
    end
  end
  local wrk = assert(io.popen(("wrk -t1 -c200 -d1s --timeout 30s http://127.0.0.1:%d/ >%s; "
    .. "echo status $? >>%s"):format(listener:port(), report, report)))
  local text
  cw.group(function(g)
    g:spawn(function()
      while true do g:spawn(cw.with, assert(listener:accept()), serve) end
    end)
    repeat
      cw.sleep(0.05)
      text = cw.with(assert(io.open(report)), function(file) return file:read("*a") end)
    until text:find("status")
    g:cancel()
  end)
  wrk:close()
  os.remove(report)
  check.contains(text, "status 0")
  assert(not text:find("Socket errors") and not text:find("Non%-2xx"), text)
  local requests = tonumber(text:match("(%d+) requests in"))
  assert(requests <= answered, text)
  return requests
end

check.task("a server answers wrk without an error", function()
  -- On a loaded machine either side may get no turn in that second.
  for _ = 1, 10 do
    if serve_wrk() > 0 then return end
  end
  error("no request was answered")
end)
