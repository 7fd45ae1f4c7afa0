-- LuaSocket's `newtry` and `protect`.
--
-- A cancellation passes through `protect`, like any error that is not a `try`'s. But it is raised
-- before the `try` around the call can see a failure, and so `protect` runs the finalizers instead.
-- That is what closes the connection of a cancelled `socket.http` request.
local cw = require "coweave"

local except = {}

local Failure = { __metatable = false }
local failures = setmetatable({}, { __mode = "k" })

--- For each coroutine, the finalizers that were made under its innermost `protect`, each with its
--- number. A finalizer is forgotten along with its `try`.
local finalizers_of = setmetatable({}, { __mode = "k" })
local made = 0

local function current()
  return coroutine.running() or Failure -- Lua 5.1 has no value for its main coroutine
end

function except.newtry(finalizer)
  local finalizers = finalizers_of[current()]
  if finalizer and finalizers then
    made = made + 1
    finalizers[finalizer] = made
  end
  return function(...)
    local ok, message = ...
    if ok then return ... end
    if finalizer then
      if finalizers then finalizers[finalizer] = nil end
      finalizer()
    end
    local failure = setmetatable({ message }, Failure)
    failures[failure] = true
    error(failure)
  end
end

--- The latest first. Their errors are ignored: a finalizer may meet a state that no failure leaves,
--- as `ssl.https`'s does before its handshake, and one that waits is cancelled again.
local function finalize(finalizers)
  local sorted = {}
  for finalizer in pairs(finalizers) do
    sorted[#sorted + 1] = finalizer
  end
  table.sort(sorted, function(a, b)
    return finalizers[a] > finalizers[b]
  end)
  for _, finalizer in ipairs(sorted) do
    pcall(finalizer)
  end
end

local function conclude(coroutine, outer, ok, ...)
  local finalizers = finalizers_of[coroutine]
  finalizers_of[coroutine] = outer
  if ok then return ... end
  local err = ...
  if failures[err] then return nil, err[1] end
  if err == cw.CANCELLED then finalize(finalizers) end
  error(err, 0)
end

function except.protect(f)
  return function(...)
    local coroutine = current()
    local outer = finalizers_of[coroutine]
    finalizers_of[coroutine] = setmetatable({}, { __mode = "k" })
    return conclude(coroutine, outer, pcall(f, ...))
  end
end

return except
