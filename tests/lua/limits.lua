-- The scripts of limits.c, which passes its constants and functions, and the name of a case.
local host, set_parts, set_quota, used, name_of_case = ...
local check = require "check"
local cw = require "coweave"
local equal, raises = check.equal, check.raises

local TASKS, MEMORY = host.CW_LUA_QUOTA_TASKS, host.CW_LUA_QUOTA_MEMORY
local DESCRIPTORS = host.CW_LUA_QUOTA_DESCRIPTORS
local ALL_PARTS, MEBIBYTE = 255, 1024 * 1024

local HOST = "127.0.0.1"

local cases = {}

--- The manual's table of parts: for each flag, or 0 for "always", the set of its functions.
local function manual_parts()
  local parts = {}
  for line in io.lines("docs/lua-limits.md") do
    local flag, names = line:match("^| `(CW_LUA_[%u_]+)` | (`.-`) |")
    names = names or line:match("^| always there | (.-) |")
    if names then
      local set = {}
      for name in names:gmatch("`(.-)`") do set[name] = true end
      parts[flag and host[flag] or 0] = set
    end
  end
  return parts
end

function cases.every_function_belongs_to_the_parts_that_the_manual_says()
  local parts, listed = manual_parts(), {}
  for _, set in pairs(parts) do
    for name in pairs(set) do listed[name] = true end
  end
  equal(check.names(listed), check.names(cw, "function"))

  for flag, set in pairs(parts) do
    set_parts(flag == 0 and 0 or ALL_PARTS - flag)
    local refused, expected = {}, {}
    for name in pairs(listed) do
      -- The argument and the timeout keep an allowed function from doing much.
      local _, err = pcall(cw.timeout, 0, cw[name], false)
      refused[name] = tostring(err):find(name .. ": the host does not allow", 1, true)
      expected[name] = (flag == 0) ~= (set[name] == true) or nil
    end
    equal(check.names(refused), check.names(expected))
  end
end

function cases.a_descriptors_number_needs_its_part_wherever_it_is_given()
  set_parts(ALL_PARTS - host.CW_LUA_DESCRIPTORS)
  raises("the part 'descriptors'", cw.select, { { fd = 0, events = "r" } })
  raises("the part 'descriptors'", cw.process, { "true" }, { output = 2 })
end

function cases.every_way_to_start_a_task_counts()
  set_quota(TASKS, 2)
  cw.group(function(g)
    g:spawn(check.forever)
    g:start(check.forever)
    equal(used(TASKS), 2)
    for _, call in ipairs {
      { cw.spawn, print }, { cw.start, print }, { g.spawn, g, print }, { g.start, g, print },
      { cw.gather, { print } }, { cw.race, { print } },
    } do
      raises("over the host's quota of 2 tasks", call[1], call[2], call[3])
    end
    g:cancel()
  end)
  equal(used(TASKS), 0)
  equal(#cw.gather({ os.time, os.time, os.time }, { limit = 1 }), 3)
end

function cases.every_way_to_open_a_descriptor_counts()
  local path, other_path = check.unused_path(), check.unused_path()
  local tcp, udp = assert(cw.listen(HOST)), assert(cw.udp_bind(HOST))
  local unix = assert(check.is_windows and cw.listen(HOST) or cw.unix_listen(path))
  local stream = assert(cw.connect(HOST, tcp:port()))
  for _, way in ipairs {
    { 1, tcp.accept, tcp },
    { 1, cw.connect, HOST, tcp:port() },
    { 1, cw.listen, HOST },
    { 1, cw.listener_adopt, tcp:fd() },
    { 1, cw.open, "README.md" },
    { 2, cw.pipe },
    { 1, cw.process, { "true" } },
    { 2, cw.process, { "true" }, { output = "pipe" } },
    { 1, cw.signals, check.signal },
    { 1, cw.stream_adopt, stream:fd() },
    { 2, cw.stream_pair },
    { 1, cw.udp_adopt, udp:fd() },
    { 1, cw.udp_bind, HOST },
    { 1, cw.udp_connect, "127.0.0.1", select(2, udp:local_address()) },
    not check.is_windows and { 1, cw.unix_connect, path } or nil, -- There the list ends here.
    { 1, cw.unix_listen, other_path },
  } do
    local function open() return way[2]((table.unpack or unpack)(way, 3)) end
    set_quota(DESCRIPTORS, 4 + way[1] - 1)
    equal(select(3, open()), cw.EMFILE)
    set_quota(DESCRIPTORS, 4 + way[1])
    local handles = { assert(open()) }
    equal(used(DESCRIPTORS), 4 + way[1])
    for _, handle in ipairs(handles) do handle:close() end
    equal(used(DESCRIPTORS), 4)
  end
  unix:close()
  os.remove(path)
  os.remove(other_path)
end

function cases.connects_under_way_count_as_descriptors()
  local listener, streams = assert(cw.listen("127.0.0.1")), {}
  set_quota(DESCRIPTORS, 4)
  cw.group(function(g)
    for _ = 1, 10 do
      g:spawn(function()
        local stream = cw.connect("127.0.0.1", listener:port())
        streams[#streams + 1] = stream
      end)
    end
  end)
  equal(#streams, 3)
  set_quota(DESCRIPTORS)
  for _ = 1, 3 do assert(listener:accept()) end
  equal(cw.timeout(0.01, listener.accept, listener), false)
end

function cases.an_accept_past_the_quota_loses_no_connection()
  local listener = assert(cw.listen("127.0.0.1"))
  local client = assert(cw.connect("127.0.0.1", listener:port()))
  assert(client:write("kept\n"))
  set_quota(DESCRIPTORS, 2)
  equal(select(3, listener:accept()), cw.EMFILE)
  local position, _, _, code = cw.select { { sleep = 3600 }, { accept = listener } }
  equal(check.list(position, code), check.list(2, cw.EMFILE))
  equal(cw.select({ { writable = client }, { accept = listener } }, { in_order = true }), 1)
  client:close()
  equal(assert(listener:accept()):read_line(), "kept")
end

function cases.a_shallow_wait_is_allowed_above_the_memory_quota()
  local task = cw.start(function()
    set_quota(MEMORY, 1)
    cw.sleep(0.001)
    set_quota(MEMORY)
    return "woke"
  end)
  equal(task:join(), "woke")
end

function cases.forgotten_handles_are_collected_before_a_refusal()
  collectgarbage("stop")
  set_quota(DESCRIPTORS, 10)
  set_quota(MEMORY, 4 * MEBIBYTE)
  for _ = 1, 30 do assert(cw.pipe()) end
  for _ = 1, 30 do cw.channel(MEBIBYTE / 4) end
end

function cases.every_large_allocation_counts()
  local text = ("x"):rep(MEBIBYTE / 4)
  local function many(count, make)
    local list = {}
    for i = 1, count do list[i] = make(i) end
    return list
  end
  local function texts() return text end
  set_quota(MEMORY, MEBIBYTE)
  for name, allocate in pairs {
    tasks = function()
      cw.group(function(g) many(100, function() g:spawn(check.forever) end) end)
    end,
    handles = function() many(10000, cw.event) end,
    channel = function() cw.channel(MEBIBYTE) end,
    arguments = function() cw.process(many(8, texts)) end,
    resources = function() cw.resource_pool(many(8, texts)) end,
    cases = function() cw.try_select(many(100000, function() return false end)) end,
    pair = function() cw.stream_pair_in_memory(MEBIBYTE) end,
    trace = function() cw.trace_start(MEBIBYTE) end,
    replacements = function()
      local pool = cw.resource_pool(many(8, function(i) return i end))
      many(8, function(i) return pool:acquire() and i end)
      many(8, function(i) pool:discard(i, text .. i) end)
    end,
    connections = function() cw.connection_pool(100000, print) end,
    frame = function() cw.pipe():read_exact(MEBIBYTE) end,
    writer = function() cw.pipe():writer(MEBIBYTE) end,
    errors = function()
      many(100, function()
        local future, promise = cw.future()
        promise:fail(text)
        pcall(future.wait, future)
        return future
      end)
    end,
    reads = function()
      cw.gather(many(20, function()
        local reader, writer = cw.pipe()
        return function() return reader:read(), writer end
      end))
    end,
    datagrams = function()
      local udp = assert(cw.udp_bind(HOST))
      cw.gather(many(20, function() return function() udp:recv() end end))
    end,
    line = function()
      local reader, writer = cw.pipe()
      cw.race {
        function() reader:read_line(100 * MEBIBYTE) end,
        function() many(8, function() writer:write(text) end) end,
      }
    end,
    ["lines left unread"] = function()
      many(8, function()
        local reader, writer = cw.pipe()
        cw.race {
          function() reader:read_line(#text - 1) end,
          function() writer:write(text, "\n") check.forever() end,
        }
        return reader
      end)
    end,
  } do
    local _, err = pcall(cw.timeout, 20, allocate)
    assert(tostring(err):find("over the host's quota of 1048576 bytes"),
      name .. ": " .. tostring(err))
    check.collect()
  end
end

--- Calls `f` inside `depth` calls of `gsub`, each of which takes native stack.
local function nested(depth, f)
  if depth == 0 then return f() end
  return (("x"):gsub("x", function() return nested(depth - 1, f) end))
end

function cases.a_deep_stack_counts_and_survives_being_trimmed()
  local function wait()
    cw.pause()
    return "deep"
  end
  set_quota(MEMORY, used(MEMORY) + 40 * 1024)
  raises("over the host's quota", check.in_child, nested, 50, wait)
  set_quota(MEMORY, 16 * MEBIBYTE)
  check.in_child(function()
    for depth = 0, 50, 10 do
      equal(nested(depth, wait), "deep")
      wait()
    end
  end)
end

function cases.memory_that_is_freed_no_longer_counts()
  local before = used(MEMORY)
  check.in_child(function()
    local reader, writer = cw.stream_pair_in_memory()
    cw.gather { function() reader:read_line() end, function() writer:write("a", "\n") end }
    cw.select { { send = cw.channel(100), value = 1 } }
    assert(cw.start(os.time):join())
    assert(used(MEMORY) > before)
  end)
  check.collect()
  equal(used(MEMORY), before)
end

cases[name_of_case]()
