-- The harness of the Lua tests. A file calls `test` or `task` for each promise.
local cw = require "coweave"

local check = { tests = {}, has_close = _VERSION >= "Lua 5.4", is_jit = jit ~= nil }
check.is_windows = package.config:sub(1, 1) == "\\"

--- A signal that tests may catch, and a command with which a child sends it to them.
check.signal = check.is_windows and cw.SIGINT or cw.SIGUSR1
check.send_signal = check.is_windows and { "helper", "ctrl-c" }
  or { "sh", "-c", "kill -USR1 $PPID" }

--- A test that runs outside any loop.
function check.test(name, body)
  check.tests[#check.tests + 1] = { name = name, body = body }
end

--- A test that is the main task of a loop.
function check.task(name, body)
  check.test(name, function()
    assert(cw.run(cw.timeout, 120, body), "the test timed out")
  end)
end

function check.equal(actual, expected)
  if actual ~= expected then
    error(("got %s, expected %s"):format(tostring(actual), tostring(expected)), 2)
  end
end

function check.contains(text, part)
  if not tostring(text):find(part, 1, true) then
    error(("%q is not in %q"):format(part, tostring(text)), 2)
  end
end

--- Checks that `f` raises an error that contains `part`.
function check.raises(part, f, ...)
  local ok, err = pcall(f, ...)
  if ok or not tostring(err):find(part, 1, true) then
    error(("expected an error with %q, got %s"):format(part, ok and "none" or tostring(err)), 2)
  end
end

--- Its arguments as one string, to compare many results at once.
function check.list(...)
  local texts = {}
  for i = 1, select("#", ...) do
    texts[i] = tostring((select(i, ...)))
  end
  return table.concat(texts, " ")
end

--- A table's keys as one string; with `wanted`, only those whose values have that type.
function check.names(set, wanted)
  local sorted = {}
  for name, value in pairs(set) do
    sorted[#sorted + 1] = (not wanted or type(value) == wanted) and name or nil
  end
  table.sort(sorted)
  return table.concat(sorted, " ")
end

--- Leaves an object for the collector, with `finalizer` as its `__gc`.
function check.litter(finalizer)
  if newproxy then
    getmetatable(newproxy(true)).__gc = finalizer
  else
    setmetatable({}, { __gc = finalizer })
  end
end

function check.collect()
  for _ = 1, 3 do
    collectgarbage()
  end
end

function check.forever()
  cw.sleep(math.huge)
end

--- Runs `f` as a task, to its end.
function check.in_child(f, ...)
  cw.group(function(g, ...) g:spawn(f, ...) end, ...)
end

--- Runs `f` as a task, and cancels it once it has reached its first wait.
function check.cancel(f, ...)
  cw.group(function(g, ...)
    g:spawn(f, ...)
    cw.pause()
    g:cancel()
  end, ...)
end

function check.unused_path()
  local path = os.tmpname()
  -- Windows makes no file, and its older C library names one in the root of the drive.
  if check.is_windows then return path:find("^\\") and os.getenv("TEMP") .. path .. "t" or path end
  assert(os.remove(path))
  return path
end

--- All that is left in a stream.
function check.drain(stream)
  local pieces = {}
  repeat
    local piece = stream:read()
    pieces[#pieces + 1] = piece
  until not piece
  return table.concat(pieces)
end

--- Both ends of a TCP connection.
function check.pair()
  return cw.with(assert(cw.listen("127.0.0.1", 0)), function(listener)
    local client = assert(cw.connect("127.0.0.1", listener:port()))
    return client, assert(listener:accept())
  end)
end

return check
