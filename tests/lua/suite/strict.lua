-- A strict run fails when any of its tasks does.
local check = require "check"
local cw = require "coweave"
local test, equal = check.test, check.equal

local FAILURE = {}

local function fail()
  error(FAILURE)
end

for name, main in pairs {
  ["a background task"] = function() cw.spawn(fail) check.forever() end,
  ["a task that starts after the main one has ended"] = function() cw.spawn(fail) end,
  ["a background task's clean-up"] = function() cw.spawn(cw.with, fail, check.forever) end,
  ["a task of an isolated group"] = function()
    cw.group({ isolate = true }, function(g) g:spawn(fail) check.forever() end)
  end,
  ["a detached task"] = function() cw.start(fail):detach() check.forever() end,
  ["a task that is never joined"] = function() return cw.start(fail) end,
  ["a future that is never awaited"] = function() select(2, cw.future()):fail(FAILURE) end,
} do
  test("a strict run raises the error of " .. name, function()
    for _, run in ipairs { cw.run, cw.simulate } do
      local ok, err = pcall(run, { strict = true }, main)
      assert(not ok)
      equal(err, FAILURE)
    end
  end)
end

test("a strict run returns if every failure was received", function()
  equal(check.list(cw.run({ strict = true }, function(...)
    local task = cw.start(fail)
    cw.spawn(check.forever)
    equal(select(2, pcall(task.join, task)), FAILURE)
    return ...
  end, 1, 2)), "1 2")
end)

test("a strict run's error has the traceback of the task that failed", function()
  local function run() cw.run({ strict = true }, cw.spawn, function() error("lost") end) end
  local _, text = xpcall(run, cw.traceback)
  check.contains(text, "lost")
  check.contains(text, "passed on by")
end)

test("the options of a run are checked", function()
  check.raises("unknown option 'stric'", cw.run, { stric = true }, print)
  check.raises("boolean expected", cw.run, { strict = "yes" }, print)
end)
