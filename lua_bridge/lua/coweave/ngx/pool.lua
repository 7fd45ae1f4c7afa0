-- OpenResty's keep-alive pools: the idle connections under each name, and the limit on connections.
local cw = require "coweave"
local waits = require "coweave.compat.waits"

local Pool = {}
Pool.__index = Pool

local DEFAULT_SIZE = 30

-- How often, in seconds, a pool looks for idle connections that have expired or been closed.
local SWEEP_INTERVAL = 1

--- The pools by name. One lasts while it has a connection: its sweeper or a socket refers to it.
local pools = setmetatable({}, { __mode = "v" })

function Pool.find(name)
  return pools[name]
end

--- The pool of this name. `size` and `backlog` count only if it is new.
function Pool.get(name, size, backlog)
  local pool = pools[name]
  if not pool then
    size = size or DEFAULT_SIZE
    pool = setmetatable({
      idle = {}, -- from `oldest` to `newest`
      oldest = 1,
      newest = 0,
      size = size,
      backlog = backlog,
      places = backlog and cw.semaphore(size),
      waiting = 0,
    }, Pool)
    pools[name] = pool
  end
  return pool
end

--- An idle connection has nothing to read, unless the server has closed it or sent a late reply.
local function is_usable(connection)
  return connection.expiry > cw.now()
    and not cw.try_select { waits.stream_case(connection.handle, "readable") }
end

--- Returns the usable connection that was put back last, if there is one.
function Pool:take()
  while self.newest >= self.oldest do
    local connection = self.idle[self.newest]
    self.idle[self.newest], self.newest = nil, self.newest - 1
    if is_usable(connection) then return connection end
    connection:close()
  end
end

--- Closes the idle connections, but for those that `keep` accepts.
function Pool:sweep(keep)
  local kept = {}
  for i = self.oldest, self.newest do
    local connection = self.idle[i]
    if keep and keep(connection) then
      kept[#kept + 1] = connection
    else
      connection:close()
    end
  end
  self.idle, self.oldest, self.newest = kept, 1, #kept
end

--- A background task, so the end of the loop closes what is idle.
local function sweeper(self)
  cw.task_name("keep-alive pool")
  cw.with(function()
    self.has_sweeper = false
    self:sweep()
  end, function()
    while self.newest >= self.oldest do
      cw.sleep(SWEEP_INTERVAL)
      self:sweep(is_usable)
    end
  end)
end

--- Keeps a connection for `seconds`. A full pool closes its oldest.
function Pool:put(connection, seconds)
  if not self.has_sweeper then
    cw.spawn(sweeper, self)
    self.has_sweeper = true
  end
  connection.expiry = cw.now() + seconds
  self.newest = self.newest + 1
  self.idle[self.newest] = connection
  if self.newest - self.oldest >= self.size then
    self.idle[self.oldest]:close()
    self.idle[self.oldest], self.oldest = nil, self.oldest + 1
  end
end

local function wait_for_place(_, self, seconds)
  return waits.within(seconds, self.places.acquire, self.places)
end

--- In a pool with a backlog, waits until fewer than `size` connections are in use. Returns a guard
--- to close when the connection is no longer in use, or a failure.
function Pool:enter(seconds)
  local guard = self.places:try_acquire()
  if guard then return guard end
  if self.waiting >= self.backlog then return waits.fail("too many waiting connect operations") end
  self.waiting = self.waiting + 1
  return cw.with(function()
    self.waiting = self.waiting - 1
  end, wait_for_place, self, seconds)
end

return Pool
