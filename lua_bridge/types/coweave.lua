---@meta coweave
-- Annotations for editors (LuaCATS). Add this folder to `workspace.library`.

---Tasks, timeouts, channels, locks, sockets, files and processes on one event loop.
---
---A failure returns `nil, message, code`. Misuse and cancellation raise.
---@class coweave
---@field VERSION string
---@field CANCELLED userdata The error that a cancelled wait raises.
---@field ECLOSED integer The handle was closed.
---@field ERESOLVE integer The host's name was not found.
---@field ETOOLONG integer The line is longer than the limit.
---@field EWOULDBLOCK integer A `try_` call would have had to wait.
---@field ECANCELED integer The task that was joined had been cancelled.
---@field EADDRINUSE integer
---@field ECONNREFUSED integer
---@field ECONNRESET integer
---@field EEXIST integer
---@field ENOENT integer
---@field EPIPE integer
---@field SIGABRT integer
---@field SIGALRM integer
---@field SIGBREAK integer Ctrl-Break, on Windows alone.
---@field SIGBUS integer
---@field SIGCHLD integer
---@field SIGCONT integer
---@field SIGFPE integer
---@field SIGHUP integer
---@field SIGILL integer
---@field SIGINT integer
---@field SIGKILL integer
---@field SIGPIPE integer
---@field SIGQUIT integer
---@field SIGSEGV integer
---@field SIGSTOP integer
---@field SIGTERM integer
---@field SIGTSTP integer
---@field SIGTTIN integer
---@field SIGTTOU integer
---@field SIGUSR1 integer
---@field SIGUSR2 integer
---@field SIGWINCH integer
---@field [string] integer Every other code, by its name in C without `CW_`.
local cw = {}

---@alias coweave.Sides "r"|"w"|"rw"
---@alias coweave.SocketOption "no_delay"|"keep_alive"|"send_buffer"|"recv_buffer"|"reset_on_close"|"broadcast"

---@class coweave.RunOptions
---@field strict? boolean For tests: raises an error that would be logged, as a background task's is.

---Runs a loop with `f` as its main task. Returns `f`'s results, or raises its error.
---@param f function
---@param ... any
---@return any ...
---@overload fun(options: coweave.RunOptions, f: function, ...: any): ...
function cw.run(f, ...) end

---@class coweave.SimulationOptions: coweave.RunOptions
---@field seed? integer Unless it is 0, shuffles the ready tasks, in the same way for the same seed.
---@field patience? number The real seconds that a socket or a child gets before the clock jumps.

---Like `cw.run`, for tests: the clock starts at 0, and jumps whenever no task is ready.
---@param f function
---@param ... any
---@return any ...
---@overload fun(options: coweave.SimulationOptions, f: function, ...: any): ...
function cw.simulate(f, ...) end

---Names the calling task in reports, dumps and traces. The name is cut to 31 bytes.
---@param name string
function cw.task_name(name) end

---Describes the loop's groups and tasks: what each waits for, since when, and its traceback.
---@param format? "text"|"json"
---@return string
function cw.dump(format) end

---Writes a dump to standard error whenever the signal arrives. With no signal, stops doing so.
---@param signal? integer
---@param format? "text"|"json"
function cw.dump_signal(signal, format) end

---@class coweave.Metrics
---@field tasks integer Spawned, and not ended.
---@field ready integer In the ready queue.
---@field waiting_to_send integer Waits to send on a channel.
---@field waiting_to_recv integer Waits to receive from a channel, or in a select.
---@field waiting_to_acquire integer Waits for a mutex, a pool, a semaphore or a place in a group.
---@field waiting_outside integer Waits that a descriptor or another thread may end.
---@field timers integer Sleeps and deadlines that are set.
---@field offload_queue integer Blocking calls of the process that have no worker thread yet.
---@field lag number The longest round of the last second or two, in seconds.
---@field lag_max number The longest round since the loop began.
---@field busy number The seconds that the loop has spent awake.
---@field stacks integer Native stacks in use.
---@field stack_reserved integer Their size in bytes, most of which is only address space.
---@field stack_resident integer The bytes of the stack pool that are in memory.
---@field blocking_calls integer Calls in `cw.cooperate` that blocked the thread under a pthread lock.

---Measures the loop, in a time that grows with the number of tasks.
---@return coweave.Metrics
function cw.metrics() end

---Names to the error hook each task that holds the loop for longer than `seconds`. Nil turns it off.
---@param seconds? number
function cw.report_stalls(seconds) end

---Starts a trace that keeps the latest `capacity` turns of the tasks, at 80 bytes each.
---@param capacity integer
function cw.trace_start(capacity) end

---The trace so far, as JSON for Perfetto. The trace goes on.
---@return string
function cw.trace_export() end

---Ends the trace, and frees it.
function cw.trace_stop() end

---The monotonic clock, or under `cw.simulate` the virtual one, in seconds.
---@return number
function cw.now() end

---Waits for at least `seconds`.
---@param seconds number
---@return true
function cw.sleep(seconds) end

---Lets the other ready tasks run.
---@return true
function cw.pause() end

---Waits for the next step of a host that steps the loop, such as a game's next frame.
---@return true
function cw.step_wait() end

---Calls `f`, and cancels it after `seconds`. Returns true and its results, or false.
---@param seconds number
---@param f function
---@param ... any
---@return boolean finished
---@return any ...
function cw.timeout(seconds, f, ...) end

---Like `cw.timeout`, but cancellation from outside does not reach it. For clean-up that must wait.
---@param seconds number
---@param f function
---@param ... any
---@return boolean finished
---@return any ...
function cw.shield(seconds, f, ...) end

---Calls `f` with the C library's blocking calls turned into waits, and returns its results. The host
---must link libcoweave-cooperate, or `LD_PRELOAD` must name it.
---@param f function
---@param ... any
---@return any ...
function cw.cooperate(f, ...) end

---Whether a wait made now would be cancelled.
---@return boolean
function cw.cancelled() end

---Limits the CPU time that any task may use between two waits. `math.huge` is no limit.
---@param seconds number
function cw.budget(seconds) end

---Calls `f(resource, ...)`, then closes `resource`, however `f` ended. Returns `f`'s results.
---@generic T
---@param resource T A value with `__close` or a `close` method, or a function to call with the error.
---@param f fun(resource: T, ...: any): ...
---@param ... any
---@return any ...
function cw.with(resource, f, ...) end

---The message of an error just caught, and the traceback of where it was first raised.
---@param err any
---@return string|userdata text `cw.CANCELLED` is returned as it is.
function cw.traceback(err) end

---Starts a task in the background. Its error goes to the error hook.
---@param f function
---@param ... any
function cw.spawn(f, ...) end

---@class coweave.GroupOptions
---@field limit? integer The most tasks at once; `spawn` waits for a free place.
---@field isolate? boolean A task's error goes to the error hook, and cancels nothing.

---Calls `body`, then waits for the tasks it spawned. Raises the first failure.
---@param body fun(group: coweave.Group, ...: any): ...
---@param ... any
---@return any ... The results of `body`.
---@overload fun(options: coweave.GroupOptions, body: fun(group: coweave.Group, ...: any), ...: any): ...
function cw.group(body, ...) end

---@class coweave.Group
local Group = {}

---Queues `f` as a task of the group.
---@param f function
---@param ... any
function Group:spawn(f, ...) end

---Like `spawn`, with a handle. The task's error goes to whoever joins it.
---@param f function
---@param ... any
---@return coweave.Task
function Group:start(f, ...) end

---Waits until the group has no tasks. A timeout around this call cancels none of them.
---@return true
function Group:wait() end

---Cancels the group's tasks and its body.
function Group:cancel() end

---Cancels the group, unless it has ended.
---@return true
function Group:close() end

---Makes a channel of Lua values.
---@param capacity? integer With 0, the default, a send waits for a receiver.
---@return coweave.Channel
function cw.channel(capacity) end

---@class coweave.Channel
local Channel = {}

---Waits for room, and sends `value`.
---@param value any
---@return true? sent
---@return string? message
---@return integer? code
function Channel:send(value) end

---Waits for a value. Fails with `cw.ECLOSED` once the channel is closed and drained.
---@return any value
---@return string? message
---@return integer? code
function Channel:recv() end

---Like `send`, but fails with `cw.EWOULDBLOCK` rather than wait.
---@param value any
---@return true? sent
---@return string? message
---@return integer? code
function Channel:try_send(value) end

---Like `recv`, but fails with `cw.EWOULDBLOCK` rather than wait.
---@return any value
---@return string? message
---@return integer? code
function Channel:try_recv() end

---Refuses further sends. What was sent can still be received.
---@return true
function Channel:close() end

---@class coweave.UnixListenOptions
---@field backlog? integer About how many connections may wait. The default is the system's most.

---@class coweave.ListenOptions: coweave.UnixListenOptions
---@field reuse_port? boolean This user's other listeners may have the port, if all ask for that.

---Listens for TCP connections.
---@param host? string The default is loopback.
---@param port? integer With 0, the default, the system chooses.
---@param options? coweave.ListenOptions
---@return coweave.Listener? listener
---@return string? message
---@return integer? code
function cw.listen(host, port, options) end

---@class coweave.Listener
local Listener = {}

---@return integer
function Listener:port() end

---Waits for a connection.
---@return coweave.Stream? stream
---@return string? message
---@return integer? code
function Listener:accept() end

---Makes every `accept`, present and future, fail.
---@return true? done
---@return string? message
---@return integer? code
function Listener:shutdown() end

---Says whether closing it removes the path of its Unix socket.
---@param unlink boolean It starts as true, and for one that was adopted as false.
---@return true? done
---@return string? message
---@return integer? code
function Listener:set_unlink_on_close(unlink) end

---The descriptor, which stays the handle's.
---@return integer
function Listener:fd() end

---The address of this end.
---@return string? host
---@return integer|string port Or the message of a failure.
---@return integer? code
function Listener:local_address() end

---@param name coweave.SocketOption
---@return boolean|integer|nil value
---@return string? message
---@return integer? code
function Listener:get_option(name) end

---@param name coweave.SocketOption
---@param value boolean|number A flag, bytes, or for `keep_alive`, seconds.
---@return true? done
---@return string? message
---@return integer? code
function Listener:set_option(name, value) end

---@return true
function Listener:close() end

---@class coweave.ConnectOptions
---@field source_host? string The IP address to connect from.
---@field source_port? integer The port to connect from. By default the system chooses.

---Opens a TCP connection.
---@param host string
---@param port integer
---@param options? coweave.ConnectOptions
---@return coweave.Stream? stream
---@return string? message
---@return integer? code
function cw.connect(host, port, options) end

---@class coweave.Stream
local Stream = {}

---Waits for some bytes. Returns a plain nil at the end of the stream.
---@param max? integer No more than 65,536 are returned at once.
---@return string? bytes
---@return string? message
---@return integer? code
function Stream:read(max) end

---Waits for a line, and returns it without its LF or CRLF. Returns a plain nil at the end.
---@param limit? integer The longest line; 65,536 by default. A longer one fails, and stays unread.
---@return string? line
---@return string? message
---@return integer? code
function Stream:read_line(limit) end

---Iterates over the lines, in a `for` loop. A failure is raised.
---@param limit? integer As for `read_line`.
---@return fun(stream: coweave.Stream): string?
---@return coweave.Stream
function Stream:lines(limit) end

---Waits for `length` bytes. Returns a plain nil if the stream ends first. After that, a failure or
---a cancellation, what has come stays unread.
---@param length integer
---@return string? bytes
---@return string? message
---@return integer? code
function Stream:read_exact(length) end

---Waits for `delimiter`, drops it, and returns what came before it. Like `read_exact`, it takes all
---or nothing, and returns a plain nil if the stream ends first.
---@param delimiter string Plain bytes, not a pattern.
---@param limit? integer The most bytes before it; 65,536 by default. More fail, and stay unread.
---@return string? bytes
---@return string? message
---@return integer? code
function Stream:read_until(delimiter, limit) end

---Returns up to `limit` bytes, which stay unread. Returns a plain nil at the end.
---@param limit integer
---@param least? integer How many to wait for, unless the stream ends; 1 by default. With 0 it shows
---what has been read ahead.
---@return string? bytes
---@return string? message
---@return integer? code
function Stream:peek(limit, least) end

---Copies this stream to `to`, which stays open. If it fails or is cancelled, `to:written()` is what
---went out, and the rest can still be read.
---@param to coweave.Stream
---@param limit? integer The most bytes to copy. By default it copies to the end.
---@return integer? count
---@return string? message
---@return integer? code
function Stream:copy_to(to, limit) end

---Like `copy_to`, but returns as soon as some bytes have gone out. A count of 0 is the end.
---@param to coweave.Stream
---@param limit? integer
---@return integer? count
---@return string? message
---@return integer? code
function Stream:copy_some_to(to, limit) end

---Makes a buffer in front of the stream, which gathers small writes until it is full or flushed.
---@param capacity? integer 16,384 by default.
---@return coweave.Writer
function Stream:writer(capacity) end

---Waits for room, writes as much of its arguments as fits, and returns how many bytes that was.
---@param text string|number
---@param ... string|number
---@return integer? count
---@return string? message
---@return integer? code
function Stream:write_some(text, ...) end

---Reads `length` bytes from `offset` in a file, or fewer at its end, and a plain nil past that. The
---position stays as it is.
---@param length integer
---@param offset integer Counted from 0.
---@return string? bytes
---@return string? message
---@return integer? code
function Stream:read_at(length, offset) end

---Writes all of `text` at `offset` in a file. The position stays as it is.
---@param text string
---@param offset integer Counted from 0.
---@return true? done
---@return string? message
---@return integer? code
function Stream:write_at(text, offset) end

---Writes all of its arguments.
---@param text string|number
---@param ... string|number
---@return true? done
---@return string? message
---@return integer? code
function Stream:write(text, ...) end

---How many bytes the latest write or copy to this stream sent, even if it failed or was cancelled.
---@return integer
function Stream:written() end

---Ends reading, writing or, by default, both.
---@param sides? coweave.Sides
---@return true? done
---@return string? message
---@return integer? code
function Stream:shutdown(sides) end

---The descriptor, which stays the handle's.
---@return integer
function Stream:fd() end

---The address of this end.
---@return string? host
---@return integer|string port Or the message of a failure.
---@return integer? code
function Stream:local_address() end

---@param name coweave.SocketOption
---@return boolean|integer|nil value
---@return string? message
---@return integer? code
function Stream:get_option(name) end

---@param name coweave.SocketOption
---@param value boolean|number A flag, bytes, or for `keep_alive`, seconds.
---@return true? done
---@return string? message
---@return integer? code
function Stream:set_option(name, value) end

---The address of the other end.
---@return string? host
---@return integer|string port Or the message of a failure.
---@return integer? code
function Stream:peer_address() end

---Moves a file's position, and returns it. With no arguments it stays where it is.
---@param whence? "set"|"cur"|"end"
---@param offset? integer
---@return integer? position
---@return string? message
---@return integer? code
function Stream:seek(whence, offset) end

---A file's size.
---@return integer? bytes
---@return string? message
---@return integer? code
function Stream:size() end

---Waits until what was written to a file is on the disk.
---@return true? done
---@return string? message
---@return integer? code
function Stream:sync() end

---Closes it even if it fails, as it may for a write that the system had put off.
---@return true?
---@return string? message
---@return integer? code
function Stream:close() end

---A buffer in front of a stream.
---@class coweave.Writer
local Writer = {}

---Takes all of its arguments, and writes to the stream only if they do not fit.
---@param text string|number
---@param ... string|number
---@return true? done
---@return string? message
---@return integer? code
function Writer:write(text, ...) end

---How many bytes the latest `write` took, even if it failed or was cancelled.
---@return integer
function Writer:written() end

---Waits until all that it took has gone out. If that is cut short, the rest stays in the buffer.
---@return true? done
---@return string? message
---@return integer? code
function Writer:flush() end

---Discards what has not been flushed. The stream stays open.
---@return true
function Writer:close() end

---A C host's channel, from `cw_lua_chan_push`. Its items are strings of one length.
---@class coweave.SharedChannel
local SharedChannel = {}

---@return integer bytes
function SharedChannel:item_size() end

---Waits for room, and sends `item`.
---@param item string Exactly `item_size()` bytes.
---@return true? done
---@return string? message
---@return integer? code
function SharedChannel:send(item) end

---Waits for an item.
---@return string? item
---@return string? message
---@return integer? code
function SharedChannel:recv() end

---Like `send`, but fails with `cw.EWOULDBLOCK` rather than wait.
---@param item string
---@return true? done
---@return string? message
---@return integer? code
function SharedChannel:try_send(item) end

---Like `recv`, but fails with `cw.EWOULDBLOCK` rather than wait.
---@return string? item
---@return string? message
---@return integer? code
function SharedChannel:try_recv() end

---Refuses further sends, the host's too.
---@return true
function SharedChannel:close() end

---@class coweave.FdEntry
---@field fd integer
---@field events coweave.Sides

---@alias coweave.Case
---| false # Passed over.
---| { recv: coweave.Channel|coweave.SharedChannel }
---| { send: coweave.Channel|coweave.SharedChannel, value: any }
---| { future: coweave.Future }
---| { task: coweave.Task }
---| { sleep: number } # Wins after so many seconds.
---| { tick: coweave.Ticker }
---| { signal: coweave.Signals }
---| { readable: coweave.Stream|coweave.Listener } # Takes nothing.
---| { writable: coweave.Stream }
---| { accept: coweave.Listener }
---| coweave.FdEntry

---@class coweave.SelectOptions
---@field in_order? boolean Of the cases that are ready at once, take the first.

---Waits until one case can take effect, and lets that one alone.
---@param cases coweave.Case[]
---@param options? coweave.SelectOptions
---@return integer position
---@return any ... What the case's own call would return.
function cw.select(cases, options) end

---Like `cw.select`, but fails with `cw.EWOULDBLOCK` rather than wait.
---@param cases coweave.Case[]
---@param options? coweave.SelectOptions
---@return integer? position
---@return any ...
function cw.try_select(cases, options) end

---What a lock gives its taker, for `<close>` and `cw.with`.
---@class coweave.Guard
local Guard = {}

---Gives back what was taken. Collecting the guard does not.
---@return true
function Guard:close() end

---Makes a lock that may be held across waits.
---@return coweave.Mutex
function cw.mutex() end

---@class coweave.Mutex
local Mutex = {}

---Waits for the mutex.
---@return coweave.Guard? guard
---@return string? message
---@return integer? code
function Mutex:lock() end

---Like `lock`, but fails with `cw.EWOULDBLOCK` rather than wait.
---@return coweave.Guard? guard
---@return string? message
---@return integer? code
function Mutex:try_lock() end

---Calls `f` while holding the mutex, and returns its results.
---@param f function
---@param ... any
---@return any ...
function Mutex:with(f, ...) end

---Unlocks the mutex, which this task must hold.
---@return true
function Mutex:unlock() end

---Its waiters get `cw.ECLOSED`.
---@return true
function Mutex:close() end

---Makes a condition, to wait for a change to what a mutex guards.
---@return coweave.Condition
function cw.condition() end

---@class coweave.Condition
local Condition = {}

---Unlocks `mutex`, waits for a signal, and locks it again, even if cancelled.
---@param mutex coweave.Mutex
---@return true? done
---@return string? message
---@return integer? code
function Condition:wait(mutex) end

---Wakes the task that has waited longest.
---@return true
function Condition:signal() end

---Wakes every task that waits.
---@return true
function Condition:broadcast() end

---Its waiters get `cw.ECLOSED`.
---@return true
function Condition:close() end

---Makes a flag that tasks can wait for.
---@return coweave.Event
function cw.event() end

---@class coweave.Event
local Event = {}

---Waits until the event is set.
---@return true? done
---@return string? message
---@return integer? code
function Event:wait() end

---Ends the waits, present and future.
---@return true
function Event:set() end

---Makes later waits wait again.
---@return true
function Event:clear() end

---@return boolean
function Event:is_set() end

---Its waiters get `cw.ECLOSED`.
---@return true
function Event:close() end

---Makes a count of permits.
---@param permits integer
---@return coweave.Semaphore
function cw.semaphore(permits) end

---@class coweave.Semaphore
local Semaphore = {}

---Waits for a permit.
---@return coweave.Guard? guard
---@return string? message
---@return integer? code
function Semaphore:acquire() end

---Like `acquire`, but fails with `cw.EWOULDBLOCK` rather than wait.
---@return coweave.Guard? guard
---@return string? message
---@return integer? code
function Semaphore:try_acquire() end

---Calls `f` while holding a permit, and returns its results.
---@param f function
---@param ... any
---@return any ...
function Semaphore:with(f, ...) end

---Adds a permit.
---@return true
function Semaphore:release() end

---Its waiters get `cw.ECLOSED`.
---@return true
function Semaphore:close() end

---Makes a lock that many tasks may hold to read, or one to write. It is first come, first served.
---@return coweave.RwLock
function cw.rwlock() end

---@class coweave.RwLock
local RwLock = {}

---Waits to hold the lock beside other readers.
---@return coweave.Guard? guard
---@return string? message
---@return integer? code
function RwLock:read() end

---Waits to hold the lock alone.
---@return coweave.Guard? guard
---@return string? message
---@return integer? code
function RwLock:write() end

---Like `read`, but fails with `cw.EWOULDBLOCK` rather than wait.
---@return coweave.Guard? guard
---@return string? message
---@return integer? code
function RwLock:try_read() end

---Like `write`, but fails with `cw.EWOULDBLOCK` rather than wait.
---@return coweave.Guard? guard
---@return string? message
---@return integer? code
function RwLock:try_write() end

---Calls `f` while holding the lock beside other readers, and returns its results.
---@param f function
---@param ... any
---@return any ...
function RwLock:with_read(f, ...) end

---Calls `f` while holding the lock alone, and returns its results.
---@param f function
---@param ... any
---@return any ...
function RwLock:with_write(f, ...) end

---Ends this task's hold.
---@return true
function RwLock:unlock() end

---Its waiters get `cw.ECLOSED`.
---@return true
function RwLock:close() end

---Makes a pool that opens connections on demand, and closes one whose user fails or is cancelled.
---@param limit integer
---@param open function Returns a connection, or nil and a message.
---@param close? function By default, the connection's method `close`.
---@return coweave.ConnectionPool
function cw.connection_pool(limit, open, close) end

---@class coweave.ConnectionPool
local ConnectionPool = {}

---Calls `f` with a connection, and returns its results. The connection is closed if `f` raises, is
---cancelled, has a `cw.timeout` expire, or returns nil or false and a message.
---@param f fun(connection: any, ...: any): ...
---@param ... any
---@return any ...
function ConnectionPool:with(f, ...) end

---Waits for a connection.
---@return any connection
---@return coweave.Lease|string lease Or the message of a failure.
---@return integer? code
function ConnectionPool:acquire() end

---Closes the idle connections, and the others as they come back. Waiters get `cw.ECLOSED`.
---@return true
function ConnectionPool:close() end

---A task's hold on a pool's connection.
---@class coweave.Lease
local Lease = {}

---Gives the connection back, ready for its next user.
---@return true
function Lease:release() end

---Closes the connection, unless it was released.
---@return true
function Lease:close() end

---Makes a pool that lends each of `resources` to one task at a time.
---@param resources any[]
---@return coweave.ResourcePool
function cw.resource_pool(resources) end

---@class coweave.ResourcePool
local ResourcePool = {}

---Waits for a resource.
---@return any resource
---@return coweave.Guard|string guard Or the message of a failure.
---@return integer? code
function ResourcePool:acquire() end

---Like `acquire`, but fails with `cw.EWOULDBLOCK` rather than wait.
---@return any resource
---@return coweave.Guard|string guard Or the message of a failure.
---@return integer? code
function ResourcePool:try_acquire() end

---Calls `f` while holding a resource, and returns its results.
---@param f fun(resource: any, ...: any): ...
---@param ... any
---@return any ...
function ResourcePool:with(f, ...) end

---Gives back a resource that this task holds.
---@param resource any
---@return true
function ResourcePool:release(resource) end

---Like `release`, but the resource leaves the pool, and `replacement`, if any, takes its place.
---@param resource any
---@param replacement? any
---@return true
function ResourcePool:discard(resource, replacement) end

---Its waiters get `cw.ECLOSED`. The resources are not closed.
---@return true
function ResourcePool:close() end

---Makes a future, and the promise that completes it.
---@return coweave.Future
---@return coweave.Promise
function cw.future() end

---@class coweave.Future
local Future = {}

---Waits for the promise's values, or raises its error.
---@return any ...
function Future:wait() end

---Like `wait`, but fails with `cw.EWOULDBLOCK` rather than wait.
---@return any ...
function Future:try_wait() end

---Its waiters get `cw.ECLOSED`.
---@return true
function Future:close() end

---It can be used once.
---@class coweave.Promise
local Promise = {}

---Makes the waits return these values.
---@param ... any
---@return true
function Promise:complete(...) end

---Makes the waits raise `err`.
---@param err any
---@return true
function Promise:fail(err) end

---Unless it was used, makes the waits fail with `cw.ECLOSED`.
---@return true
function Promise:close() end

---Like `cw.spawn`, with a handle. The task's error goes to whoever joins it.
---@param f function
---@param ... any
---@return coweave.Task
function cw.start(f, ...) end

---@class coweave.Task
local Task = {}

---Waits for the task's results, or raises its error. Fails with `cw.ECANCELED` if it was cancelled.
---@return any ...
function Task:join() end

---Cancels this task alone.
---@return true
function Task:cancel() end

---@return boolean
function Task:has_ended() end

---Gives up the handle, and makes the task an ordinary one of its group.
---@return true
function Task:detach() end

---Cancels the task, and gives up the handle. It does not wait.
---@return true
function Task:close() end

---@class coweave.GatherOptions
---@field limit? integer The most functions at once.

---Runs the functions as tasks. The first error cancels the rest, and is raised.
---@param functions function[]
---@param options? coweave.GatherOptions
---@return any[] results The first result of each.
function cw.gather(functions, options) end

---Runs the functions as tasks until one ends, then cancels the rest.
---@param functions function[]
---@return integer position
---@return any ... The winner's results.
function cw.race(functions) end

---Makes a periodic timer that does not drift.
---@param seconds number
---@return coweave.Ticker
function cw.ticker(seconds) end

---@class coweave.Ticker
local Ticker = {}

---Waits for the next tick.
---@return integer? ticks How many have fallen since the last wait.
---@return string? message
---@return integer? code
function Ticker:wait() end

---Its waiters get `cw.ECLOSED`.
---@return true
function Ticker:close() end

---Waits for a host's IP addresses.
---@param name string
---@return string[]? addresses
---@return string? message
---@return integer? code
function cw.resolve(name) end

---Opens a UDP socket at a local address.
---@param host? string The default is loopback.
---@param port? integer With 0, the default, the system chooses.
---@return coweave.Udp? udp
---@return string? message
---@return integer? code
function cw.udp_bind(host, port) end

---Opens a UDP socket that talks to one peer.
---@param host string
---@param port integer
---@return coweave.Udp? udp
---@return string? message
---@return integer? code
function cw.udp_connect(host, port) end

---@class coweave.Udp
local Udp = {}

---Sends one datagram, by default to the peer.
---@param data string
---@param host? string An IP address.
---@param port? integer
---@return true? done
---@return string? message
---@return integer? code
function Udp:send(data, host, port) end

---Waits for a datagram.
---@return string? data
---@return string host The sender's, or the message of a failure.
---@return integer port The sender's, or the code of a failure.
function Udp:recv() end

---The descriptor, which stays the handle's.
---@return integer
function Udp:fd() end

---The address of this end.
---@return string? host
---@return integer|string port Or the message of a failure.
---@return integer? code
function Udp:local_address() end

---@param name coweave.SocketOption
---@return boolean|integer|nil value
---@return string? message
---@return integer? code
function Udp:get_option(name) end

---@param name coweave.SocketOption
---@param value boolean|number A flag, bytes, or for `keep_alive`, seconds.
---@return true? done
---@return string? message
---@return integer? code
function Udp:set_option(name, value) end

---Ends receiving, sending or, by default, both.
---@param sides? coweave.Sides
---@return true? done
---@return string? message
---@return integer? code
function Udp:shutdown(sides) end

---Its waiters get `cw.ECLOSED`.
---@return true
function Udp:close() end

---Listens at a path that does not exist yet. Closing the listener removes it.
---@param path string
---@param options? coweave.UnixListenOptions
---@return coweave.Listener? listener
---@return string? message
---@return integer? code
function cw.unix_listen(path, options) end

---Writes to a Unix socket, and sends copies of the descriptors with the first byte.
---@param data string
---@param fds integer[]
---@return true? done
---@return string? message
---@return integer? code
function Stream:write_fds(data, fds) end

---Like `read` on a Unix socket, and also gives the descriptors that came with the bytes.
---@param limit? integer The most bytes.
---@param fd_limit? integer The most descriptors; 16 by default.
---@return string? data Nil at the end.
---@return coweave.Descriptor[]|string|nil descriptors Or the message of a failure.
---@return integer? code
function Stream:read_fds(limit, fd_limit) end

---A descriptor that has come over a Unix socket.
---@class coweave.Descriptor
local Descriptor = {}

---Its number, which stays the handle's.
---@return integer
function Descriptor:fd() end

---@return true
function Descriptor:close() end

---Connects to a Unix socket.
---@param path string
---@return coweave.Stream? stream
---@return string? message
---@return integer? code
function cw.unix_connect(path) end

---Makes two Unix sockets that are connected to each other.
---@return coweave.Stream? first
---@return coweave.Stream|string second Or the message of a failure.
---@return integer? code
function cw.stream_pair() end

---Makes two streams that are connected through memory, and have no descriptor.
---@param capacity? integer The bytes that each direction holds; 65,536 by default.
---@return coweave.Stream? first
---@return coweave.Stream|string second Or the message of a failure.
---@return integer? code
function cw.stream_pair_in_memory(capacity) end

---Makes a pipe.
---@return coweave.Stream? reader
---@return coweave.Stream|string writer Or the message of a failure.
---@return integer? code
function cw.pipe() end

---Opens a file as a stream.
---@param path string
---@param mode? "r"|"r+"|"w"|"w+"|"wx"|"w+x"|"a"|"a+"|"rb"|"r+b"|"wb"|"w+b"|"ab"|"a+b" As for `io.open`; with `x` the file must be new.
---@param permissions? integer Those of a new file, before the umask; octal 666 by default.
---@return coweave.Stream? stream
---@return string? message
---@return integer? code
function cw.open(path, mode, permissions) end

---@alias coweave.PathKind "file"|"directory"|"link"|"other"
---@alias coweave.PathInfo {kind: coweave.PathKind, size: integer, modified: number, permissions: integer}

---Finds out what is at `path`, after following any link. `modified` is in seconds since 1970.
---@param path string
---@return coweave.PathInfo? info
---@return string? message
---@return integer? code
function cw.stat(path) end

---Like `stat`, but describes a symbolic link itself.
---@param path string
---@return coweave.PathInfo? info
---@return string? message
---@return integer? code
function cw.lstat(path) end

---Lists a directory's entries, without `.` and `..`, in no particular order.
---@param path string
---@return {name: string, kind: coweave.PathKind}[]? entries
---@return string? message
---@return integer? code
function cw.list_directory(path) end

---Makes a directory, whose parent must exist.
---@param path string
---@param permissions? integer 511, which is octal 777, by default. The umask applies.
---@return true? done
---@return string? message
---@return integer? code
function cw.create_directory(path, permissions) end

---Gives a file or a directory a new path, in place of any file that is there.
---@param from string
---@param to string
---@return true? done
---@return string? message
---@return integer? code
function cw.rename(from, to) end

---Removes a file, a symbolic link or an empty directory.
---@param path string
---@return true? done
---@return string? message
---@return integer? code
function cw.remove(path) end

---@alias coweave.Stdio "inherit"|"pipe"|"null"|coweave.Stream|integer

---@class coweave.ProcessOptions
---@field fds? table<integer, integer> Further descriptors, by the numbers that they get.
---@field input? coweave.Stdio
---@field output? coweave.Stdio
---@field error? coweave.Stdio|"output"
---@field directory? string
---@field environment? table<string, string> The child's whole environment.
---@field own_group? boolean Killing and closing also reach the programs that the child starts.

---Starts a program, with no shell.
---@param arguments string[] The program first.
---@param options? coweave.ProcessOptions
---@return coweave.Process? process
---@return string? message
---@return integer? code
function cw.process(arguments, options) end

---@class coweave.Process
local Process = {}

---The pipe that `input = "pipe"` asked for.
---@return coweave.Stream
function Process:input() end

---The pipe that `output = "pipe"` asked for.
---@return coweave.Stream
function Process:output() end

---The pipe that `error = "pipe"` asked for.
---@return coweave.Stream
function Process:error() end

---@return integer
function Process:id() end

---Waits for the child to end.
---@return integer? exit_code 128 plus the signal, if one ended it.
---@return integer|string|nil signal Or the message of a failure.
---@return integer? code
function Process:wait() end

---Sends a signal.
---@param signal? integer `cw.SIGTERM` by default.
---@return true? done
---@return string? message
---@return integer? code
function Process:kill(signal) end

---Closes the handle, and lets the child run on. Pipes that you have kept stay open.
---@return true? done
---@return string? message
---@return integer? code
function Process:detach() end

---Kills the child if it still runs, and closes its pipes.
---@return true
function Process:close() end

---Catches these signals, until the handle is closed.
---@param signal integer
---@param ... integer
---@return coweave.Signals? signals
---@return string? message
---@return integer? code
function cw.signals(signal, ...) end

---@class coweave.Signals
local Signals = {}

---Waits for one of the signals.
---@return integer? signal
---@return string? message
---@return integer? code
function Signals:wait() end

---Makes every `wait`, present and future, fail. The signals stay caught.
---@return true
function Signals:shutdown() end

---Gives the signals their old actions back.
---@return true
function Signals:close() end

---Waits until another library's descriptor is ready.
---@param fd integer
---@param events coweave.Sides
---@return coweave.Sides? ready
---@return string? message
---@return integer? code
function cw.fd_wait(fd, events) end

---Waits until one of several descriptors is ready.
---@param entries coweave.FdEntry[]
---@return (coweave.Sides|false)[]? ready For each entry.
---@return string? message
---@return integer? code
function cw.fd_wait_many(entries) end

---Makes a stream of a copy of `fd`: a socket, pipe, terminal or file.
---@param fd integer
---@return coweave.Stream? stream
---@return string? message
---@return integer? code
function cw.stream_adopt(fd) end

---Makes a listener of a copy of `fd`, which listens already.
---@param fd integer
---@return coweave.Listener? listener
---@return string? message
---@return integer? code
function cw.listener_adopt(fd) end

---Makes a UDP socket of a copy of `fd`.
---@param fd integer
---@return coweave.Udp? udp
---@return string? message
---@return integer? code
function cw.udp_adopt(fd) end

return cw
