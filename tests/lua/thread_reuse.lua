-- A stock interpreter's tasks reuse coroutines, unless a script could tell. That is decided when
-- the module is loaded, so each test starts another interpreter.
local check = require "check"
local cw = require "coweave"

local function output_of(source)
  local child = assert(cw.process({ arg[-1], "-e", source }, { output = "pipe", error = "output" }))
  return cw.with(child, function() return child:output():read_line() end)
end

check.task("tasks that follow one another leave no garbage", function()
  check.equal(output_of([[
    local cw = require "coweave"
    cw.run(cw.group, { limit = 1 }, function(g)
      collectgarbage("stop")
      local before = collectgarbage("count")
      for _ = 1, 1000 do g:spawn(os.time) end
      print(collectgarbage("count") - before < 50)
    end)]]), "true")
end)

for place, keep in pairs {
  ["a local"] = "local running = coroutine.running",
  ["a global"] = "running = coroutine.running",
  ["an upvalue"] =
    "running = (function(f) return function() return f() end end)(coroutine.running)",
  ["a key"] =
    "local set = { [coroutine.running] = 1 } local function running() return next(set)() end",
  ["a metatable"] = "local running = setmetatable({}, { __call = coroutine.running })",
  ["a suspended coroutine"] = [[
    local get = coroutine.wrap(function(f) while true do coroutine.yield(f) end end)
    get(coroutine.running)
    local function running() return get()() end]],
  ["a large heap"] = [[
    local chain = { coroutine.running }
    for _ = 1, 50000 do chain = { chain } end
    local function running()
      while type(chain) == "table" do chain = chain[1] end
      return chain()
    end]],
} do
  check.task("no coroutine is reused while " .. place .. " holds coroutine.running", function()
    check.equal(output_of(keep .. [[ ;
      local cw, seen, count = require "coweave", {}, 0
      local function note()
        local co = running()
        seen[co], count = true, count + (seen[co] and 0 or 1)
      end
      cw.run(cw.group, { limit = 1 }, function(g) for _ = 1, 10 do g:spawn(note) end end)
      print(count)]]), "10")
  end)
end
