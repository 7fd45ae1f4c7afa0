-- LuaSocket's sources and sinks, which connect a socket to the filters of its module `ltn12`.

--- Makes `f` callable as an object that `select` takes in place of `sock`.
local function standing_for(sock, f)
  local methods = {}
  for _, name in ipairs { "getfd", "dirty" } do
    methods[name] = function()
      return sock[name](sock)
    end
  end
  return setmetatable(methods, {
    __call = function(_, ...)
      return f(...)
    end,
  })
end

local function sink(sock, closes)
  return standing_for(sock, function(chunk)
    if chunk then return sock:send(chunk) end
    if closes then sock:close() end
    return 1
  end)
end

--- Adds them to the module's table.
return function(socket)
  socket.BLOCKSIZE = 2048

  local function by_length(sock, left)
    return standing_for(sock, function()
      if left <= 0 then return nil end
      local chunk, message = sock:receive(math.min(left, socket.BLOCKSIZE))
      if not chunk then return nil, message end
      left = left - #chunk
      return chunk
    end)
  end

  local function until_closed(sock)
    local has_ended = false
    return standing_for(sock, function()
      if has_ended then return nil end
      local chunk, message, partial = sock:receive(socket.BLOCKSIZE)
      if chunk then return chunk end
      if message ~= "closed" then return nil, message end
      has_ended = true
      sock:close()
      return partial
    end)
  end

  local function keep_open(sock)
    return sink(sock, false)
  end

  --- Makes a function that calls one of `makers` by its name, or the default if it is given none.
  function socket.choose(makers)
    return function(name, first, second)
      if type(name) ~= "string" then return makers.default(name, first) end
      local make = makers[name] or error("unknown key (" .. name .. ")", 2)
      return make(first, second)
    end
  end

  socket.sourcet =
    { ["by-length"] = by_length, ["until-closed"] = until_closed, default = until_closed }
  socket.sinkt = {
    ["close-when-done"] = function(sock)
      return sink(sock, true)
    end,
    ["keep-open"] = keep_open,
    default = keep_open,
  }
  socket.source, socket.sink = socket.choose(socket.sourcet), socket.choose(socket.sinkt)
end
