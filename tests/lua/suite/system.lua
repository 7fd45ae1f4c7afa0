-- Files, and a child's options.
local check = require "check"
local cw = require "coweave"
local task, equal, list, raises = check.task, check.equal, check.list, check.raises
local drain = check.drain

local function with_path(name, body)
  task(name, function()
    local path = check.unused_path()
    cw.with(function() os.remove(path) end, function() body(path) end)
  end)
end

with_path("a file's modes are those of io.open", function(path)
  local _, message, code = cw.open(path)
  equal(list(message:sub(1, #path), code), list(path, cw.ENOENT))
  for _, step in ipairs {
    { "wx", "long text", "long text" },
    { "wb", "abc", "abc" },
    { "a", "d", "abcd" },
    { "r+", "X", "Xbcd" },
  } do
    cw.with(assert(cw.open(path, step[1])), function(file) assert(file:write(step[2])) end)
    equal(cw.with(assert(cw.open(path)), drain), step[3])
  end
  equal(select(3, cw.open(path, "wx")), cw.EEXIST)
  equal(select(3, assert(cw.open(path)):write("x")), cw.EBADF)
  raises("invalid mode", cw.open, path, "rw")
end)

with_path("a file seeks from where it was read to", function(path)
  local file = assert(cw.open(path, "w+", tonumber("600", 8)))
  assert(file:write("one\ntwo\n") and file:sync())
  equal(list(file:size(), file:seek("set"), file:read_line(), file:seek()), "8 0 one 4")
  equal(list(file:seek("end", -2), file:read()), "6 o\n")
  raises("out of range", file.seek, file, "set", -1)
  equal(select(3, assert(cw.pipe()):seek()), cw.ESPIPE)
end)

with_path("cancelled reads and writes of a file lose and double nothing", function(path)
  local file, text = assert(cw.open(path, "w+")), ("0123456789"):rep(60000)
  check.cancel(file.write, file, text)
  equal(file:size(), file:written())
  assert(file:write(text:sub(file:written() + 1)) and file:seek("set"))
  local pieces = {}
  for _ = 1, 5 do
    check.cancel(function() pieces[#pieces + 1] = file:read() end)
  end
  assert(table.concat(pieces) .. drain(file) == text)
end)

task("a wrong option starts no child", function()
  for fault, options in pairs {
    ["unknown option 'stdout'"] = { stdout = "pipe" },
    ['one of "inherit"'] = { input = "output" },
    ["stream expected"] = { output = io.stdout },
    ["contains '='"] = { environment = { ["A=B"] = "c" } },
    ["string expected"] = { environment = { "A=B" } },
    ["zero byte"] = { directory = "/\0" },
  } do
    raises(fault, cw.process, { "true" }, options)
  end
  raises("a program expected", cw.process, {})
  raises("string expected, got number", cw.process, { "sleep", 1 })
end)
