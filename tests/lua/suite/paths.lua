-- The functions on paths, and reading and writing at an offset.
local check = require "check"
local cw = require "coweave"
local task, equal, list = check.task, check.equal, check.list

task("a directory is made, listed, renamed and removed", function()
  local folder = check.unused_path()
  assert(cw.create_directory(folder, 448))
  equal(cw.stat(folder).permissions, check.is_windows and 511 or 448)
  equal(#cw.list_directory(folder), 0)
  cw.with(assert(cw.open(folder .. "/old", "w")), function(file) file:write("12345") end)
  assert(cw.rename(folder .. "/old", folder .. "/new é"))
  local entries, info = cw.list_directory(folder), cw.lstat(folder .. "/new é")
  equal(list(#entries, entries[1].name, entries[1].kind), list(1, "new é", "file"))
  equal(list(info.kind, info.size), list("file", 5))
  assert(math.abs(info.modified - os.time()) < 3600)
  equal(select(3, cw.remove(folder)), cw.ENOTEMPTY)
  assert(cw.remove(folder .. "/new é") and cw.remove(folder))
  local _, message, code = cw.stat(folder)
  check.contains(message, folder)
  equal(code, cw.ENOENT)
end)

task("reading and writing at an offset leave the position alone", function()
  local path = check.unused_path()
  cw.with(assert(cw.open(path, "w+")), function(file)
    assert(file:write_at("abcdef", 2))
    equal(file:read_at(4, 1), "\0abc")
    equal(file:read_at(100, 6), "ef")
    equal(list(file:read_at(1, 8)), "nil")
    equal(file:seek(), 0)
  end)
  assert(cw.remove(path))
end)
