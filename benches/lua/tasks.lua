-- Lua tasks against cqueues' coroutines: the time to spawn and join one, and an idle one's memory.
-- usage: lua5.4 tasks.lua                  prints the table
--        lua5.4 tasks.lua ROW LIBRARY [N]  prints one figure, from a process of its own
local BATCH, ROUNDS = 100, 7

local libraries = {}

function libraries.coweave()
  local cw = require "coweave"
  return {
    run = cw.run,
    sleep = cw.sleep,
    in_batch = function(count, job)
      cw.group(function(g)
        for _ = 1, count do g:spawn(job) end
      end)
    end,
    spawn = cw.spawn,
  }
end

function libraries.cqueues()
  local cqueues, condition = require "cqueues", require "cqueues.condition"
  local loop = cqueues.new()
  return {
    run = function(main)
      local done
      loop:wrap(function()
        main()
        done = true
      end)
      repeat assert(loop:step()) until done
    end,
    sleep = cqueues.sleep,
    -- It has no join, so the last to end signals a condition.
    in_batch = function(count, job)
      local left, ended = count, condition.new()
      local function counted()
        job()
        left = left - 1
        if left == 0 then ended:signal() end
      end
      for _ = 1, count do loop:wrap(counted) end
      ended:wait()
    end,
    spawn = function(job) loop:wrap(job) end,
  }
end

local function resident_bytes()
  collectgarbage()
  local file = assert(io.open("/proc/self/smaps_rollup"))
  local kibibytes = file:read("*a"):match("Anonymous:%s*(%d+)")
  file:close()
  return kibibytes * 1024
end

local rows = {}

--- Nanoseconds of processor time for each task.
function rows.spawn(library, count)
  local ran, start = 0, os.clock()
  local function job() ran = ran + 1 end
  library.run(function()
    for _ = 1, count / BATCH do library.in_batch(BATCH, job) end
  end)
  assert(ran == count)
  return (os.clock() - start) * 1e9 / count
end

--- Resident bytes for each sleeping task.
function rows.idle(library, count)
  local started, before, after = 0, nil, nil
  local function job()
    started = started + 1
    library.sleep(3600)
  end
  library.run(function()
    before = resident_bytes()
    for _ = 1, count do library.spawn(job) end
    repeat library.sleep(0.001) until started == count
    after = resident_bytes()
  end)
  return (after - before) / count
end

if arg[1] then
  print(rows[arg[1]](libraries[arg[2]](), tonumber(arg[3])))
  return
end

local function measure(row, library, count)
  local child = assert(io.popen(table.concat({ arg[-1], arg[0], row, library, count }, " ")))
  local figure = assert(tonumber(child:read("*a")), library .. " failed")
  child:close()
  return figure
end

local function median(figures)
  table.sort(figures)
  return figures[math.ceil(#figures / 2)]
end

local function print_row(title, unit, rounds, row, count)
  local ours, theirs, ratios = {}, {}, {}
  for round = 1, rounds do
    ours[round], theirs[round] = measure(row, "coweave", count), measure(row, "cqueues", count)
    ratios[round] = ours[round] / theirs[round]
  end
  local line = "| %s | %.0f %s | %.0f %s | %.2f |"
  print(line:format(title, median(ours), unit, median(theirs), unit, median(ratios)))
end

print("| work | coweave | cqueues | ratio |\n|---|---|---|---|")
print_row("spawn and join in Lua, 100 at a time", "ns", ROUNDS, "spawn", 100000)
print_row("an idle Lua task's memory", "bytes", 1, "idle", 10000)
