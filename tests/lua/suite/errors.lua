-- An error keeps its value, and the traceback of where it was raised.
local check = require "check"
local cw = require "coweave"
local test, task, equal, contains = check.test, check.task, check.equal, check.contains

local function origin(value)
  cw.pause()
  error(value, 0)
end

local in_child = check.in_child

local function two_groups_deep(value)
  in_child(cw.timeout, 60, in_child, function() origin(value) end)
end

test("any value crosses groups, timeouts and run unchanged", function()
  for _, value in ipairs { "text", {}, 42, false, print } do
    local ok, err = pcall(cw.run, two_groups_deep, value)
    equal(ok, false)
    equal(tostring(err), tostring(value))
  end
  -- Lua 5.5 itself replaces nil with a message.
  equal(check.list(pcall(cw.run, two_groups_deep, nil)), check.list(pcall(error)))
end)

task("the traceback is that of the first raise", function()
  local object = setmetatable({}, { __tostring = function() return "an object" end })
  for _, value in ipairs { "text", object } do
    local _, err = pcall(two_groups_deep, value)
    contains(cw.traceback(err), tostring(value) .. "\nstack traceback:")
    contains(cw.traceback(err), "origin")
    contains(select(2, xpcall(function() two_groups_deep(value) end, cw.traceback)), "origin")
  end
  assert(not cw.traceback("another"):find("origin"))
end)

task("the first failure cancels the rest, and is the one raised", function()
  local _, err = pcall(cw.group, function(g)
    g:spawn(cw.with, function() error("second", 0) end, check.forever)
    g:spawn(origin, "first")
    check.forever()
  end)
  equal(err, "first")
end)

task("an error in a group's body cancels and joins the children", function()
  local ended
  check.raises("boom", cw.group, function(g)
    g:spawn(cw.with, function() ended = true end, check.forever)
    error("boom")
  end)
  assert(ended)
end)

task("an error in clean-up is not mistaken for the timeout", function()
  check.raises("boom", cw.timeout, 0, cw.with, function() error("boom") end, check.forever)
end)

task("endless recursion in a task is an error", function()
  local function recurse() return 1 + recurse() end
  check.raises("stack overflow", in_child, recurse)
end)
