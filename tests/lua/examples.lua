-- usage: LUA tests/lua/examples.lua FOLDER RUN_LUA BUILD_C PAGE...
-- Runs each Lua example of the pages, and each C example of the pages about Lua. In the two
-- commands, @ stands for the example's file.
local folder, run_lua, build_c = ...

local function read(path)
  local file = assert(io.open(path))
  local text = file:read("*a")
  file:close()
  return text
end

local function unindented(text)
  return (("\n" .. text):gsub("\n[ \t]+", "\n"))
end

local function run(command, name, source)
  local path = folder .. "/" .. name
  local file = assert(io.open(path, "w"))
  assert(file:write(source))
  file:close()
  local status = os.execute((("(" .. command .. ") >/dev/null 2>@.log"):gsub("@", path)))
  -- A background task's error is only logged.
  local log = read(path .. ".log")
  io.stderr:write(log)
  return (status == true or status == 0) and not log:find("stack traceback")
end

local passed = 0
for _, page in ipairs { select(4, ...) } do
  for before, language, source in ("\n" .. read(page)):gmatch("([^\n]*)\n```(%a+)\n(.-\n)```") do
    local excerpt_of, works = before:match("^<!%-%- from (%S+) %-%->"), nil
    if language == "lua" or language == "c" and page:find("^docs/lua") then
      if excerpt_of then
        works = unindented(read(excerpt_of)):find(unindented(source), 1, true) ~= nil
      elseif language == "c" then
        works = run(build_c .. " -o @.out && @.out", "example.c", source)
      elseif _VERSION >= "Lua 5.4" or not source:find("<close>") then
        -- tests/docs/run explains the mark.
        for _ = 1, before == "<!-- may be late -->" and 3 or 1 do
          works = works or run(run_lua, "example.lua", source)
        end
      else
        print(("excluded: an example of %s, since %s has no <close>"):format(page, _VERSION))
      end
    end
    assert(works ~= false, page .. ": this example failed:\n" .. source)
    passed = passed + (works and 1 or 0)
  end
end
assert(passed > 0, "no example was found")
print(("examples: %d passed"):format(passed))
