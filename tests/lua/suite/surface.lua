-- The module's whole surface: it matches the annotations, and refuses what they rule out.
local check = require "check"
local cw = require "coweave"
local task, equal, names, raises = check.task, check.equal, check.names, check.raises
local unpack = table.unpack or unpack

--- How to make each class of the annotations.
local makers = {
  Channel = cw.channel,
  Condition = cw.condition,
  Descriptor = function()
    local near, far = cw.stream_pair()
    assert(near:write_fds("x", { far:fd() }))
    return select(2, far:read_fds())[1]
  end,
  ConnectionPool = function() return cw.connection_pool(1, cw.event) end,
  Event = cw.event,
  Future = cw.future,
  Group = function() return cw.group(function(g) return g end) end,
  Guard = function() return cw.semaphore(1):acquire() end,
  Lease = function() return select(2, cw.connection_pool(1, cw.event):acquire()) end,
  Listener = cw.listen,
  Mutex = cw.mutex,
  Process = function() return cw.process { "true" } end,
  Promise = function() return select(2, cw.future()) end,
  ResourcePool = function() return cw.resource_pool { 1 } end,
  RwLock = cw.rwlock,
  Semaphore = function() return cw.semaphore(1) end,
  Signals = function() return cw.signals(check.signal) end,
  Stream = cw.stream_pair,
  Task = function() return cw.start(os.time) end,
  Ticker = function() return cw.ticker(1) end,
  Udp = cw.udp_bind,
  Writer = function() return cw.stream_pair():writer() end,
}

local function make(class)
  return (assert(makers[class]()))
end

local declared, fields = require("annotations").read()
if check.is_windows then
  -- No descriptor can be received there.
  makers.Descriptor, declared.Descriptor = nil, nil
end

task("the annotations describe exactly what the module and its handles have", function()
  equal(names(declared.cw), names(cw, "function"))
  for class, methods in pairs(declared) do
    -- Only a host can make a shared channel, so its test checks that.
    if class ~= "cw" and class ~= "SharedChannel" then
      equal(names(methods), names(debug.getmetatable(make(class)).__index))
    end
  end
  for name in pairs(fields) do
    local is_foreign = name:find(check.is_windows and "^SIG" or "^SIGBREAK$")
    assert(cw[name] or is_foreign, name)
  end
  for name in pairs(cw) do assert(fields[name] or not name:find("^SIG"), name) end
end)

local NAN = 0 / 0

--- For a type of the annotations, a value that passes its check and values that must not.
local function samples(kind)
  if kind == "integer" then
    return 1, { "1", {}, NAN, -2 ^ 60, 1e300, math.huge, 0.5 }
  elseif kind == "number" then
    return 1, { "1", {}, NAN }
  elseif kind == "boolean" then
    return true, { 1, "text", {} }
  elseif kind == "string" then
    return "127.0.0.1", { 1, {}, true }
  elseif kind == "function" or kind:find("^fun%(") then
    return os.time, { 1, "text", cw.event() }
  elseif kind:find('^"') then
    return kind:match('^"(.-)"'), { 1, "other", {} }
  elseif kind == "string[]" then
    return { "true" }, { "true", { {} }, { "true", nil, "x" } }
  elseif kind == "function[]" then
    return { os.time }, { os.time, { 1 }, { first = os.time } }
  elseif kind:find("%[%]$") then
    return {}, { 1, "text", { name = 1 } }
  elseif kind:find("Options$") then
    return {}, { 1, "text", { misspelt = true } }
  elseif kind == "coweave.Stream" then
    return cw.stream_pair(), { 1, {}, cw.event() }
  elseif kind == "coweave.Mutex" then
    return cw.mutex(), { 1, {}, cw.event() }
  end
  return function() end, {}
end

--- Calls `f` with one argument wrong at a time.
local function refuses_wrong_arguments(name, f, parameters, ...)
  local first, arguments = select("#", ...), { ... }
  for position, parameter in ipairs(parameters) do
    local right, wrong = samples(parameter.kind)
    for later = position + 1, #parameters do
      arguments[first + later] = samples(parameters[later].kind)
    end
    for _, value in ipairs(wrong) do
      arguments[first + position] = value
      local _, err = pcall(f, unpack(arguments, 1, first + #parameters))
      assert(tostring(err):find("bad %a+ .*to '" .. name .. "'"),
        ("%s, %s = %s: %s"):format(name, parameter.name, tostring(value), tostring(err)))
    end
    arguments[first + position] = right
  end
end

task("every function refuses wrong types, NaN, and negative or huge numbers", function()
  for name, parameters in pairs(declared.cw) do
    refuses_wrong_arguments(name, cw[name], parameters)
  end
end)

for class in pairs(makers) do
  task("every method of " .. class .. " refuses wrong arguments and other handles", function()
    cw.group(function(g)
      local handle = class == "Group" and g or make(class)
      for name, parameters in pairs(declared[class]) do
        refuses_wrong_arguments(name, handle[name], parameters, handle)
        raises("expected", handle[name], class == "Event" and cw.mutex() or cw.event(), os.time)
      end
    end)
  end)

  task("every method of " .. class .. " says when it is closed or collected", function()
    local handle = make(class)
    local function all_raise(fault)
      for name, parameters in pairs(declared[class]) do
        if name ~= "close" then
          raises(fault, handle[name], handle, parameters[1] and (samples(parameters[1].kind)))
        end
      end
      assert(handle:close())
      check.contains(handle, "(closed)")
    end
    handle:close()
    -- A closed channel can still be drained.
    if class ~= "Channel" then all_raise("attempt to use a closed") end
    handle = nil
    check.in_child(function()
      local doomed = make(class)
      check.litter(function() handle = doomed end)
    end)
    cw.pause()
    check.collect()
    all_raise("(collected)")
  end)
end
