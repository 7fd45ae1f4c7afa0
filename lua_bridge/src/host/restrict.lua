-- Takes away what would let a script, and so safe Rust, corrupt memory.
-- luacheck: globals debug load loadstring loadfile dofile package jit

-- A script can replace the globals, and the methods of strings.
local real_load, open, byte, gsub = loadstring or load, io.open, string.byte, string.gsub

local registry = debug.getregistry()
debug = { traceback = debug.traceback }
package.loaded.debug, package.loadlib = debug, nil
for name in pairs(package.preload) do
  if not name:find("^coweave") and not name:find("^table%.") then
    package.preload[name] = nil
  end
end

-- It would run the host's functions as `coweave_cooperate::cooperate` does, which is unsafe.
local open_coweave = package.preload.coweave
package.loaded.coweave.cooperate = nil
function package.preload.coweave(...)
  local module = open_coweave(...)
  module.cooperate = nil
  return module
end

if jit then
  -- The first literal of this kind that LuaJIT compiles loads the FFI, and no later one does.
  real_load("return 1LL")
  -- LuaJIT keeps pointers to tables that only the module holds, so it must never be collected.
  registry["coweave.ffi"] = package.loaded.ffi
  package.loaded.ffi = nil
  -- Its handlers run inside the compiler, where they could wait and let other tasks in.
  jit.attach = nil
end

-- Lua does not verify precompiled chunks. Lua 5.1 ignores the mode, but they all begin with ESC.
local function load_text(chunk, name, _, ...)
  if type(chunk) == "function" then
    local pieces = {}
    repeat
      local piece = chunk()
      pieces[#pieces + 1] = piece
    until piece == nil or piece == ""
    chunk, name = table.concat(pieces), name or "=(load)"
  end
  if byte(chunk) == 27 then
    return nil, "attempt to load a binary chunk"
  end
  return real_load(chunk, name, "t", ...)
end

local function load_file(path, _, ...)
  local file, message = io.stdin, nil
  if path then file, message = open(path, "rb") end
  if not file then return nil, "cannot open " .. message end
  local text, failure = file:read("*a")
  if path then file:close() end
  if not text then return nil, "cannot read " .. (path or "stdin") .. ": " .. failure end
  text = gsub(gsub(text, "^\239\187\191", ""), "^#[^\n]*", "")
  return load_text(text, path and "@" .. path or "=stdin", nil, ...)
end

load, loadstring, loadfile = load_text, loadstring and load_text, load_file

function dofile(path)
  return assert(load_file(path))()
end

local searchers = package.searchers or package.loaders
searchers[3], searchers[4] = nil, nil
searchers[2] = function(name)
  local tried = ""
  for template in package.path:gmatch("[^;]+") do
    local path = gsub(template, "%?", { ["?"] = gsub(name, "%.", "/") })
    local file = open(path)
    if file then
      file:close()
      return assert(load_file(path)), path
    end
    tried = tried .. "\n\tno file '" .. path .. "'"
  end
  return _VERSION >= "Lua 5.4" and tried:sub(3) or tried
end
