/* Every function of api.h, with NULL, absurd sizes, the wrong state and the wrong thread.
 *
 * A new function needs a row here, and the test fails until it has one. misuse.h explains the
 * marks. An argument that may be NULL is NULL, and a number that has no limit is the largest. */
#include "misuse.h"
#include <fcntl.h>

static char buffer[64];
static cw_address address;
static int64_t number;
static void *pointer;

static void *no_stack(void *context, size_t bytes) {
    (void)bytes;
    return context;
}

static void free_no_stack(void *context, void *memory, size_t bytes) {
    (void)context, (void)memory, (void)bytes;
}

static const char *no_traceback(void *context, uint64_t task) {
    (void)task;
    return context;
}

static void ignore_switch(void *context, uint64_t task, int kind) {
    (void)context, (void)task, (void)kind;
}

static void no_hook(void *context) {
    (void)context;
}

static cw_batch *batch;

static int end_job(void *arg) {
    (void)arg;
    EQUAL(cw_batch_job_end(batch, 1, 0), CW_EINVAL);
    return cw_batch_job_end(batch, 0, 0);
}

static int spawn_job(void *arg, cw_group *group, size_t index) {
    (void)index;
    return cw_spawn(group, end_job, arg, NULL);
}

static void *same_pointer(void *arg) {
    return arg;
}

static int ready_at_once(void *state, void *arg, cw_waiter *waiter) {
    return state != arg || !waiter;
}

static int then_attach(int status) {
    return status < 0 ? status : cw_coro_attach(have.coro);
}

static int then_release(int status) {
    return status < 0 ? status : cw_stream_release(have.stream);
}

/* Where the release is refused, so is this. */
static cw_stream *retained(cw_stream *stream) {
    cw_stream_retain(stream);
    return stream;
}

#define WITH(...) (&(cw_options){.size = sizeof(cw_options), __VA_ARGS__})
#define OPTIONS                                                                                    \
    INVALID(INVALID(INVALID(INVALID(GROWABLE(cw_options, NULL), WITH(.stack_size = SIZE_MAX)),     \
                            WITH(.stack_size = CW_STACK_MAX + 1)),                                 \
                    WITH(.memory = buffer, .stack_size = sizeof buffer)),                          \
            WITH(.flags = UINT64_MAX))
#define LOOPBACK INVALID("127.0.0.1", "\xff")
#define SIDES(good) INVALID(FLAGS(good), 0)
#define ERROR_CODE INVALID(INVALID(INT_MIN, 0), INT_MAX)

/* Errors */
ENTRY(ANYWHERE, 1, cw_strerror(INT_MIN) && cw_strerror(INT_MAX));
ENTRY(ANYWHERE, 0, cw_error_name(INT_MIN) || cw_error_name(INT_MAX));
ENTRY(IN_THREAD, 0, cw_error_hook_set(NULL, NULL));
ENTRY(ANYWHERE, 0, cw_error_report(ERROR_CODE, NEEDED("\xff")));
ENTRY(ANYWHERE, 0, cw_library_check());

/* Coroutines */
ENTRY(ANYWHERE, 0, cw_coro_create(MADE(coro), NEEDED(yield_once), NULL, OPTIONS));
ENTRY(ANYWHERE, CW_DONE, cw_coro_resume(OWN(coro), NULL, NULL));
ENTRY(ANYWHERE, CW_ESTATE, cw_coro_resume(OWN(finished), NULL, NULL));
ENTRY(IN_CORO, CW_ESTATE, cw_coro_resume(self, NULL, NULL));
ENTRY(IN_CORO, 0, cw_coro_yield(NEEDED(self), NULL, NULL));
ENTRY(ANYWHERE, CW_ESTATE, cw_coro_yield(OWN(coro), NULL, NULL));
ENTRY(ANYWHERE, CW_DONE, cw_coro_throw(OWN(coro), ERROR_CODE, NULL));
ENTRY(ANYWHERE, CW_ESTATE, cw_coro_throw(OWN(unstarted), -1, NULL));
ENTRY(ANYWHERE, CW_ESTATE, cw_coro_throw(OWN(finished), -1, NULL));
ENTRY(IN_CORO, 0, cw_coro_delegate(NEEDED(self), NEEDED(HAVE(coro)), NULL));
ENTRY(IN_CORO, CW_ESTATE, cw_coro_delegate(self, self, NULL));
ENTRY(ANYWHERE, CW_ESTATE, cw_coro_delegate(OWN(coro), HAVE(unstarted), NULL));
ENTRY(IN_CORO, 0, cw_coro_transfer(NEEDED(self), NEEDED(HAVE(coro)), NULL, NULL));
ENTRY(IN_CORO, CW_ESTATE, cw_coro_transfer(self, HAVE(finished), NULL, NULL));
ENTRY(ANYWHERE, CW_ESTATE, cw_coro_transfer(OWN(coro), HAVE(unstarted), NULL, NULL));
ENTRY(ANYWHERE, 0, cw_coro_reset(OWN(finished), NEEDED(yield_once), NULL));
ENTRY(ANYWHERE, CW_ESTATE, cw_coro_reset(OWN(coro), yield_once, NULL));
ENTRY(ANYWHERE, 0, cw_coro_destroy(FREED(coro)));
ENTRY(IN_CORO, CW_ESTATE, cw_coro_destroy(self));
ENTRY(ANYWHERE, CW_CORO_SUSPENDED, cw_coro_status(OWN(coro)));
ENTRY(ANYWHERE, CW_ESTATE, cw_coro_stack_used(OWN(coro), NULL));
ENTRY(ANYWHERE, 0, cw_coro_current());
ENTRY(IN_THREAD, 0, cw_coro_name(NULL) || cw_coro_name(HAVE(coro)));
ENTRY(IN_THREAD, 0, cw_coro_arg(NULL) || cw_coro_arg(HAVE(coro)));
ENTRY(ANYWHERE, 0, then_attach(cw_coro_detach(OWN(coro))));
ENTRY(IN_CORO, CW_ESTATE, cw_coro_detach(self));
ENTRY(ANYWHERE, CW_ESTATE, cw_coro_attach(OWN(coro)));
ENTRY(IN_THREAD, 0, cw_stack_allocator_set(NEEDED(no_stack), NEEDED(free_no_stack), NULL));
ENTRY(ANYWHERE, 0, cw_stack_allocator_set(NULL, NULL, NULL));
ENTRY(ANYWHERE, 0, cw_overflow_handler_install());

static void *no_exceptions(void) {
    static _Thread_local void *globals[2];
    return globals;
}
ENTRY(ANYWHERE, 0, cw_cxx_runtime_add(NEEDED(no_exceptions)));

/* Loops */
ENTRY(IN_THREAD, 0, cw_run(NEEDED(succeed), NULL));
ENTRY(ANYWHERE, CW_ESTATE, cw_run(succeed, NULL));
ENTRY(IN_THREAD, 0, cw_simulate(NEEDED(succeed), NULL, GROWABLE(cw_simulation, NULL)));
ENTRY(ANYWHERE, CW_ESTATE, cw_simulate(succeed, NULL, NULL));
ENTRY(ANYWHERE, CW_ESTATE, cw_loop_create(MADE(loop)));
ENTRY(ANYWHERE, POSITIVE, cw_loop_fd(OWN(loop)));
ENTRY(ANYWHERE, 0, cw_loop_timeout(OWN(loop), NULL));
ENTRY(IN_TASK, CW_ESTATE, cw_loop_step(OWN(loop)));
ENTRY(IN_TASK, CW_ESTATE, cw_loop_advance(OWN(loop), INVALID(INT64_MAX, -1)));
ENTRY(IN_HOST, CW_ENOTASK, cw_step_wait());
ENTRY(IN_TASK, CW_ESTATE, cw_loop_destroy(OWN(loop)));

/* Tasks */
ENTRY(ANYWHERE, 1, cw_now() > 0);
ENTRY(WAIT, 0, cw_sleep(INT64_MIN));
ENTRY(WAIT, 0, cw_sleep(1));
ENTRY(WAIT, 0, cw_pause());
ENTRY(ANYWHERE, 0, cw_task_cancelled());
ENTRY(TASK, 0, cw_task_can_wait());
ENTRY(IN_HOST, 0, cw_task_id());
ENTRY(IN_HOST, 0, cw_task_wait_stamp());
ENTRY(IN_HOST, 0, cw_task_scope_stamp());
ENTRY(TASK, 0, cw_task_frames_set(NULL));
ENTRY(TASK, CW_ESTATE, cw_task_stack_used(NULL));
ENTRY(TASK, 0, cw_task_name_set(NEEDED("a name that is longer than any that is kept")));
ENTRY(TASK, 0, cw_task_local_set(NEEDED(&item), NULL, NULL));
ENTRY(ANYWHERE, 0, cw_task_local_get(NULL));
ENTRY(IN_HOST, CW_ENOTASK, (cw_pt_await_begin(), cw_pause()));
ENTRY(IN_HOST, CW_ENOTASK, (cw_pt_await_begin_at(NULL, UINT_MAX), cw_pause()));
ENTRY(ANYWHERE, INT_MIN, cw_pt_await_end(INT_MIN));
ENTRY(ANYWHERE, 0, cw_task_start(MADE(task), NULL, NEEDED(succeed), NULL, OPTIONS));
ENTRY(ANYWHERE, 0, cw_task_start_pt(MADE(task), NULL, NEEDED(succeed), NULL));
ENTRY(IN_THREAD, CW_ETHREAD, cw_task_start(&made.task, HAVE(group), succeed, NULL, NULL));
ENTRY(IN_THREAD, CW_ETHREAD, cw_task_start_pt(&made.task, HAVE(group), succeed, NULL));
ENTRY(ANYWHERE, 0, cw_task_cancel(OWN(task)));
ENTRY(IN_HOST, 1, cw_task_has_ended(OWN(task)));
ENTRY(WAIT, 0, cw_task_join(FREED(task), NULL));
ENTRY(ANYWHERE, 0, cw_task_detach(FREED(task)));

/* Scopes and groups */
/* A group that has failed cannot be left for the harness to join. */
#define THEN(fail, join) ((number = (fail)) == 1 ? (join) == INT_MIN : number)
#define JOBS NEEDED(&(cw_job){.function = NEEDED(succeed)})
ENTRY(TASK, 0, cw_scope_enter(MADE(scope), INT64_MIN, FLAGS(CW_SHIELD)));
ENTRY(ANYWHERE, 0, cw_scope_set_timeout(OWN(scope), INT64_MAX - 1));
ENTRY(IN_TASK, 0, cw_scope_cancel(OWN(scope)));
ENTRY(TASK, 0, cw_scope_exit(FREED(scope)));
ENTRY(IN_CORO, CW_ESCOPE, cw_scope_exit(HAVE(scope)));
ENTRY(TASK, 0, cw_group_open(MADE(group), SIZE_MAX, FLAGS(CW_ISOLATE)));
ENTRY(ANYWHERE, 0, cw_group_cancel(OWN(group)));
ENTRY(IN_TASK, 1, THEN(cw_group_fail(FREED(group), ERROR_CODE), cw_group_join(have.group)));
ENTRY(IN_THREAD, CW_ETHREAD, cw_group_fail(HAVE(group), -1));
ENTRY(WAIT, 0, cw_group_wait(OWN(group)));
ENTRY(TASK, 0, cw_group_join(FREED(group)));
ENTRY(IN_CORO, CW_ESCOPE, cw_group_join(HAVE(group)));
ENTRY(ANYWHERE, 0, cw_spawn(HAVE(group), NEEDED(succeed), NULL, OPTIONS));
ENTRY(IN_THREAD, CW_ETHREAD, cw_spawn(HAVE(group), succeed, NULL, NULL));
ENTRY(IN_THREAD, CW_ENOTASK, cw_spawn(NULL, succeed, NULL, NULL));
ENTRY(ANYWHERE, 0, cw_spawn_pt(HAVE(group), NEEDED(succeed), NULL));
ENTRY(IN_THREAD, CW_ETHREAD, cw_spawn_pt(HAVE(group), succeed, NULL));
ENTRY(IN_THREAD, CW_ENOTASK, cw_spawn_pt(NULL, succeed, NULL));
ENTRY(TASK, 0, cw_gather(JOBS, SIZE(1), SIZE_MAX));
ENTRY(TASK, 0, cw_race(JOBS, INVALID(SIZE(1), 0), NULL));
ENTRY(TASK, 0,
      cw_batch_run(NEEDED(&batch), 1, SIZE_MAX, FLAGS(CW_BATCH_RACE), NEEDED(spawn_job), NULL,
                   NULL));
ENTRY(ANYWHERE, CW_EINVAL, cw_batch_job_end(NULL, 0, 0));

/* Waits of one's own */
ENTRY(WAIT, 0, cw_wait(NEEDED("\xff"), NEEDED(poll_for_waker), &made.waker));
ENTRY(WAIT, 0, cw_wait_with(NEEDED(""), NEEDED(same_pointer), NEEDED(ready_at_once), NULL, NULL));
ENTRY(IN_POLL, CW_PENDING, cw_waiter_enqueue(NEEDED(polled), SHARED(queue)));
ENTRY(IN_POLL, 0, cw_waiter_woken_by(NEEDED(polled), SHARED(queue)));
ENTRY(IN_POLL, CW_PENDING, cw_waiter_wake_at(NEEDED(polled), INT64_MIN));
ENTRY(IN_POLL, CW_PENDING, cw_waiter_watch(NEEDED(polled), STDERR_FILENO, SIDES(CW_WRITE)));
ENTRY(IN_POLL, CW_PENDING, cw_waiter_waker(NEEDED(polled), MADE(waker)));
ENTRY(ANYWHERE, 0, cw_wait_queue_create(MADE(queue)));
ENTRY(ANYWHERE, 0, cw_wait_queue_wake_one(OWN(queue)));
ENTRY(ANYWHERE, 0, cw_wait_queue_wake_all(OWN(queue)));
ENTRY(ANYWHERE, 0, cw_wait_queue_take_unclaimed(OWN(queue), NULL));
ENTRY(ANYWHERE, 0, cw_wait_queue_destroy(FREED(queue)));
ENTRY(ANYWHERE, 0, cw_waker_wake(SHARED(waker)));
ENTRY(ANYWHERE, 0, cw_waker_release(SPENT(waker)));

/* Channels and select */
#define CASES(chan_)                                                                               \
    NEEDED((&(cw_case){.kind = FLAGS(CW_CASE_RECV), chan_, NEEDED(&item), 0, 0, 0}))
ENTRY(ANYWHERE, 0, cw_chan_create(MADE(chan), SIZE(256), INVALID(256, SIZE_MAX)));
#if SIZE_MAX > UINT32_MAX
ENTRY(ANYWHERE, -ENOMEM, cw_chan_create(MADE(chan), 1, SIZE_MAX >> 8));
#endif
ENTRY(ANYWHERE, 0, cw_chan_create(MADE(chan), SIZE(0), 0));
ENTRY(WAIT, 0, cw_chan_send(OWN(chan), NEEDED(&item)));
ENTRY(WAIT, CW_ECLOSED, cw_chan_send(OWN(closed), &item));
ENTRY(WAIT, 0, cw_chan_recv(OWN(chan), NEEDED(&item)));
ENTRY(WAIT, CW_ECLOSED, cw_chan_recv(OWN(closed), &item));
ENTRY(ANYWHERE, 0, cw_chan_try_send(OWN(chan), NEEDED(&item)));
ENTRY(ANYWHERE, CW_ECLOSED, cw_chan_try_send(OWN(retained), &item));
ENTRY(ANYWHERE, 0, cw_chan_try_recv(OWN(chan), NEEDED(&item)));
ENTRY(ANYWHERE, 0, cw_chan_item_size(OWN(chan), NULL));
ENTRY(ANYWHERE, 0, cw_chan_close(OWN(closed)));
ENTRY(ANYWHERE, 0, cw_chan_destroy(FREED(chan)));
ENTRY(ANYWHERE, 0, (item = cw_chan_retain(OWN(chan))) ? item : cw_chan_release(have.chan));
ENTRY(ANYWHERE, 0, cw_chan_release(FREED(retained)));
ENTRY(WAIT, 0, cw_select(CASES(OWN(chan)), SIZE(1), FLAGS(CW_IN_ORDER), NULL));
ENTRY(ANYWHERE, 0, cw_try_select(CASES(OWN(chan)), SIZE(1), FLAGS(CW_IN_ORDER), NULL));
ENTRY(ANYWHERE, CW_EWOULDBLOCK, cw_try_select(NULL, 0, 0, NULL));

/* Locks and the like */
ENTRY(ANYWHERE, 0, cw_mutex_create(MADE(mutex)));
ENTRY(WAIT, 0, cw_mutex_lock(OWN(mutex)));
ENTRY(IN_TASK, CW_ESTATE, cw_mutex_lock(OWN(locked)));
ENTRY(ANYWHERE, CW_EWOULDBLOCK, cw_mutex_try_lock(OWN(locked)));
ENTRY(ANYWHERE, 0, cw_mutex_unlock(OWN(locked)));
ENTRY(ANYWHERE, CW_ESTATE, cw_mutex_unlock(OWN(mutex)));
ENTRY(ANYWHERE, 0, cw_mutex_destroy(FREED(locked)));
ENTRY(ANYWHERE, 0, cw_condition_create(MADE(condition)));
ENTRY(WAIT, CW_ESTATE, cw_condition_wait(OWN(condition), OWN(mutex)));
ENTRY(ANYWHERE, 0, cw_condition_signal(OWN(condition)));
ENTRY(ANYWHERE, 0, cw_condition_broadcast(OWN(condition)));
ENTRY(ANYWHERE, 0, cw_condition_destroy(FREED(condition)));
ENTRY(ANYWHERE, 0, cw_event_create(MADE(event)));
ENTRY(WAIT, 0, cw_event_wait(OWN(event)));
ENTRY(ANYWHERE, 0, cw_event_set(OWN(event)));
ENTRY(ANYWHERE, 0, cw_event_clear(OWN(event)));
ENTRY(ANYWHERE, 1, cw_event_is_set(OWN(event)));
ENTRY(ANYWHERE, 0, cw_event_destroy(FREED(event)));
ENTRY(ANYWHERE, 0, cw_semaphore_create(MADE(semaphore), SIZE_MAX));
ENTRY(WAIT, 0, cw_semaphore_acquire(OWN(semaphore)));
ENTRY(ANYWHERE, 0, cw_semaphore_try_acquire(OWN(semaphore)));
ENTRY(ANYWHERE, 0, cw_semaphore_release(OWN(semaphore)));
ENTRY(ANYWHERE, 0, cw_semaphore_destroy(FREED(semaphore)));
ENTRY(ANYWHERE, 0,
      cw_resource_pool_create(MADE(resources), NEEDED(two_resources), INVALID(SIZE(2), 0)));
ENTRY(WAIT, 0, cw_resource_pool_acquire(OWN(resources), NEEDED(&pointer)));
ENTRY(ANYWHERE, 0, cw_resource_pool_try_acquire(OWN(resources), NEEDED(&pointer)));
ENTRY(ANYWHERE, 0, cw_resource_pool_release(OWN(resources), WRONG(&item, NULL, CW_ESTATE)));
ENTRY(ANYWHERE, CW_ESTATE, cw_resource_pool_release(OWN(resources), two_resources[1]));
ENTRY(ANYWHERE, 0, cw_resource_pool_discard(OWN(resources), WRONG(&item, NULL, CW_ESTATE), NULL));
ENTRY(ANYWHERE, 0, cw_resource_pool_destroy(FREED(resources)));
ENTRY(ANYWHERE, 0,
      cw_connection_pool_create(MADE(connections), INVALID(ROOM(2), 0), NEEDED(open_item),
                                NEEDED(close_item), NULL));
ENTRY(WAIT, 0, cw_connection_pool_acquire(OWN(connections), NEEDED(&pointer)));
ENTRY(ANYWHERE, 0,
      cw_connection_pool_release(OWN(connections), NEEDED(WRONG(&item, &item + 1, CW_ESTATE)), 0));
ENTRY(ANYWHERE, 0, cw_connection_pool_destroy(FREED(connections)));
ENTRY(ANYWHERE, 0, cw_rwlock_create(MADE(rwlock)));
ENTRY(WAIT, 0, cw_rwlock_read(OWN(rwlock)));
ENTRY(WAIT, 0, cw_rwlock_write(OWN(rwlock)));
ENTRY(IN_TASK, CW_ESTATE, cw_rwlock_write(OWN(read_locked)));
ENTRY(ANYWHERE, 0, cw_rwlock_try_read(OWN(rwlock)));
ENTRY(ANYWHERE, CW_EWOULDBLOCK, cw_rwlock_try_write(OWN(read_locked)));
ENTRY(IN_TASK, 0, cw_rwlock_unlock(OWN(read_locked)));
ENTRY(ANYWHERE, CW_ESTATE, cw_rwlock_unlock(OWN(rwlock)));
ENTRY(ANYWHERE, 0, cw_rwlock_destroy(FREED(read_locked)));
ENTRY(ANYWHERE, 0, cw_ticker_create(MADE(ticker), INVALID(INVALID(INT64_MAX - 1, 0), INT64_MIN)));
ENTRY(WAIT, 0, cw_ticker_wait(OWN(ticker), NULL));
ENTRY(ANYWHERE, 0, cw_ticker_destroy(FREED(ticker)));

/* Futures and workers */
ENTRY(ANYWHERE, 0, cw_future_create(MADE(future), MADE(promise), NULL));
ENTRY(WAIT, 0, cw_future_wait(SHARED(future), NULL));
ENTRY(IN_THREAD, 0, cw_future_try_wait(SHARED(future), NULL));
ENTRY(IN_THREAD, 0, cw_future_destroy(SPENT(future)));
ENTRY(IN_THREAD, 0, cw_promise_complete(SPENT(promise), NULL));
ENTRY(IN_THREAD, 0, cw_promise_fail(SPENT(promise), ERROR_CODE));
ENTRY(WAIT, 0, cw_offload(NEEDED(succeed), NULL, NULL));
ENTRY(WAIT, 0, cw_offload_detached(NEEDED(succeed), NULL, NULL, NULL));
ENTRY(WAIT, 0, cw_offload_lookup(NEEDED(succeed), NULL, NULL, NULL));
ENTRY(ANYWHERE, 0, cw_offload_limit_set(INVALID(SIZE_MAX, 0)));

/* Descriptors and streams */
#define FD_OF(stream) (stream ? stream_fd : -1)
#define FD_ENTRIES(fd) NEEDED((&(cw_fd_entry){fd, FLAGS(CW_WRITE), 0}))
#define SLICES NEEDED((&(cw_slice){NEEDED("x"), SIZE(1)}))
ENTRY(WAIT, 0, cw_fd_wait(FD(FD_OF(HAVE(stream))), SIDES(CW_WRITE), NULL));
ENTRY(IN_TASK, 0, cw_fd_hook_set(FD(FD_OF(HAVE(stream))), NEEDED(no_hook), NULL));
ENTRY(WAIT, 0, cw_fd_wait_many(FD_ENTRIES(FD(FD_OF(HAVE(stream)))), SIZE(1)));
ENTRY(ANYWHERE, 0, cw_pipe_open(MADE(stream), MADE(peer)));
ENTRY(ANYWHERE, 0, cw_stream_pair(MADE(stream), MADE(peer)));
ENTRY(ANYWHERE, 0, cw_stream_pair_in_memory(MADE(stream), MADE(peer), ROOM(0)));
ENTRY(ANYWHERE, 0, cw_stream_adopt(MADE(stream), FD(null_device())));
ENTRY(WAIT, 0, cw_read(OWN(stream), NEEDED(buffer), INVALID(SIZE(sizeof buffer), 0), NULL));
ENTRY(WAIT, 0, cw_read_line(OWN(stream), NEEDED(buffer), INVALID(SIZE(sizeof buffer), 0), NULL));
ENTRY(WAIT, 0, cw_read_exact(OWN(stream), NEEDED(buffer), SIZE(2), NULL));
ENTRY(WAIT, 0,
      cw_read_until(OWN(stream), NEEDED("e"), INVALID(SIZE(1), 0), NEEDED(buffer), SIZE(9), NULL));
ENTRY(WAIT, 0, cw_peek(OWN(stream), NEEDED(buffer), SIZE(2), INVALID(SIZE(1), 3), NULL));
ENTRY(WAIT, 0, cw_stream_copy(OWN(stream), OWN(file), 2, NULL));
ENTRY(WAIT, 0, cw_stream_copy_some(OWN(stream), OWN(file), INVALID(UINT64_MAX, 0), NULL));
ENTRY(ANYWHERE, 0, cw_writer_create(MADE(writer), OWN(stream), ROOM(0)));
ENTRY(WAIT, 0, cw_writer_write(OWN(writer), NEEDED("x"), SIZE(1), NULL));
ENTRY(WAIT, 0, cw_writer_flush(OWN(writer)));
ENTRY(ANYWHERE, 0, cw_writer_destroy(FREED(writer)));
ENTRY(WAIT, 0, cw_write_some(OWN(stream), NEEDED("x"), SIZE(1), NULL));
ENTRY(WAIT, 0, cw_write(OWN(stream), NEEDED("x"), SIZE(1), NULL));
ENTRY(WAIT, 0, cw_write(OWN(file), NULL, 0, NULL));
ENTRY(WAIT, 0, cw_writev(OWN(stream), SLICES, SIZE(1), NULL));
ENTRY(ANYWHERE, 0, cw_stream_local_address(OWN(stream), NEEDED(&address)));
ENTRY(ANYWHERE, 0, cw_stream_peer_address(OWN(stream), NEEDED(&address)));
ENTRY(ANYWHERE, -ENOTSOCK, cw_stream_peer_address(OWN(file), &address));
ENTRY(ANYWHERE, 0, cw_stream_shutdown(OWN(stream), SIDES(CW_WRITE)));
ENTRY(ANYWHERE, POSITIVE, cw_stream_fd(OWN(stream)));
ENTRY(ANYWHERE, 0, cw_stream_close(FREED(stream)));
ENTRY(ANYWHERE, 0, then_release(cw_stream_retain(OWN(stream))));
ENTRY(ANYWHERE, 0, cw_stream_release(retained(OWN(stream))));
#define TRANSPORT NEEDED(GROWABLE(cw_transport, &(cw_transport){0}))
ENTRY(ANYWHERE, 0, cw_stream_create(MADE(stream), TRANSPORT, NULL, NULL));
#define POLLED NEEDED(polled)
#define CAPACITY INVALID(SIZE(sizeof buffer), 0)
ENTRY(IN_POLL, 0, cw_stream_poll_read(SHARED(stream), POLLED, NEEDED(buffer), CAPACITY, NULL));
ENTRY(IN_POLL, 0, cw_stream_poll_write(SHARED(stream), POLLED, NEEDED("x"), SIZE(1), NULL));
ENTRY(IN_POLL, 0, cw_stream_poll_flush(SHARED(stream), POLLED));
ENTRY(IN_POLL, 0, cw_stream_poll_shutdown(SHARED(stream), POLLED));
ENTRY(WAIT, 0, cw_file_open(MADE(file), NEEDED(NULL_DEVICE), O_RDONLY, UINT32_MAX));
ENTRY(WAIT, 0, cw_file_seek(OWN(file), INVALID(0, INT64_MIN), INVALID(SEEK_SET, -1), NULL));
ENTRY(WAIT, -ESPIPE, cw_file_seek(OWN(stream), 0, SEEK_SET, NULL));
#define OFFSET INVALID(0, UINT64_MAX)
ENTRY(WAIT, 0, cw_file_read_at(OWN(file), NEEDED(buffer), SIZE(1), OFFSET, NULL));
ENTRY(WAIT, 0, cw_file_write_at(OWN(file), NEEDED("x"), SIZE(1), OFFSET, NULL));
ENTRY(WAIT, 0, cw_path_stat(NEEDED("."), NULL));
ENTRY(WAIT, 0, cw_path_lstat(NEEDED("."), NULL));
ENTRY(WAIT, -ENOENT, cw_path_rename(NEEDED(""), NEEDED("")));
ENTRY(WAIT, -ENOENT, cw_path_remove(NEEDED("")));
ENTRY(WAIT, -EEXIST, cw_directory_create(NEEDED("."), UINT32_MAX));
ENTRY(WAIT, 0, cw_directory_list(NEEDED("."), MADE(entries), NULL));
ENTRY(WAIT, 0, cw_file_size(OWN(file), NULL));
ENTRY(WAIT, -ESPIPE, cw_file_sync(OWN(stream)));

/* Sockets */
#define PORT_OF(listener) (listener ? listener_port : 0)
#define OPTION INVALID(FLAGS(CW_SOCKET_SEND_BUFFER), 0)
ENTRY(WAIT, 0, cw_host_resolve(NEEDED(LOOPBACK), 0, NEEDED(&address), INVALID(SIZE(1), 0), NULL));
ENTRY(TASK, 0,
      cw_batch_run(NEEDED(&batch), 1, SIZE_MAX, FLAGS(CW_BATCH_RACE), NEEDED(spawn_job), NULL,
                   NULL));
ENTRY(ANYWHERE, CW_EINVAL, cw_batch_job_end(NULL, 0, 0));
ENTRY(ANYWHERE, 0, cw_tcp_listen(MADE(listener), LOOPBACK, 0));
ENTRY(WAIT, 0, cw_tcp_connect(MADE(stream), NEEDED(LOOPBACK), PORT_OF(HAVE(listener))));
ENTRY(ANYWHERE, 0, cw_tcp_listen_with(MADE(listener), LOOPBACK, 0, 5, FLAGS(0)));
UNIX_ENTRY(ANYWHERE, 0,
           cw_tcp_listen_with(MADE(listener), LOOPBACK, 0, 5, FLAGS(CW_LISTEN_REUSE_PORT)));
ENTRY(WAIT, 0,
      cw_tcp_connect_from(MADE(stream), NEEDED(LOOPBACK), PORT_OF(HAVE(listener)),
                          NEEDED(INVALID((&(cw_address){"127.0.0.1", 0}),
                                         (&(cw_address){"localhost", 0})))));
UNIX_ENTRY(ANYWHERE, 0,
           cw_unix_listen_with(MADE(listener), NEEDED(socket_path()), 5,
                               INVALID(FLAGS(0), CW_LISTEN_REUSE_PORT)));
UNIX_ENTRY(ANYWHERE, 0, cw_unix_listen(MADE(listener), INVALID(NEEDED(socket_path()), "")));
UNIX_ENTRY(WAIT, 0,
           cw_unix_connect(MADE(stream), NEEDED(HAVE(unix_listener) ? socket_path() : "")));
UNIX_ENTRY(WAIT, 0,
           cw_write_fds(OWN(unix_stream), NEEDED("x"), INVALID(SIZE(1), 0), NEEDED(&(int){FD(2)}),
                        SIZE(1), NULL));
UNIX_ENTRY(WAIT, 0,
           cw_read_fds(OWN(unix_stream), NEEDED(&(char){0}), INVALID(SIZE(1), 0), NULL,
                       NEEDED(&(int){0}), SIZE(1), NEEDED(&(size_t){0})));
ENTRY(ANYWHERE, 0, cw_listener_adopt(MADE(listener), FD(bound_socket(SOCK_STREAM))));
ENTRY(ANYWHERE, CW_EINVAL, cw_listener_adopt(MADE(listener), FD_OF(HAVE(stream))));
ENTRY(ANYWHERE, 0, cw_listener_local_address(OWN(listener), NEEDED(&address)));
ENTRY(ANYWHERE, POSITIVE, cw_listener_fd(OWN(listener)));
ENTRY(ANYWHERE, POSITIVE, cw_listener_port(OWN(listener)));
ENTRY(WAIT, 0, cw_listener_accept(OWN(listener), MADE(stream)));
ENTRY(WAIT, 0, cw_listener_accept_no_retry(OWN(listener), MADE(stream)));
UNIX_ENTRY(ANYWHERE, 0, cw_listener_unlink_on_close_set(OWN(unix_listener), 1));
ENTRY(ANYWHERE, 0, cw_listener_shutdown(OWN(listener)));
ENTRY(ANYWHERE, 0, cw_listener_close(FREED(listener)));
ENTRY(ANYWHERE, 0, cw_socket_option_set(FD(FD_OF(HAVE(stream))), OPTION, INVALID(1, INT64_MAX)));
ENTRY(ANYWHERE, 0, cw_socket_option_get(FD(FD_OF(HAVE(stream))), OPTION, NEEDED(&number)));
ENTRY(ANYWHERE, 0, cw_udp_bind(MADE(udp), LOOPBACK, 0));
ENTRY(ANYWHERE, 0,
      cw_udp_connect(MADE(other_udp), NEEDED(LOOPBACK), HAVE(udp) ? udp_address.port : 0));
ENTRY(ANYWHERE, 0, cw_udp_adopt(MADE(udp), FD(bound_socket(SOCK_DGRAM))));
ENTRY(ANYWHERE, CW_EINVAL, cw_udp_adopt(MADE(udp), FD_OF(HAVE(stream))));
ENTRY(WAIT, 0,
      cw_udp_send(OWN(udp), NEEDED("x"), SIZE(1), INVALID(&udp_address, &(cw_address){0})));
ENTRY(WAIT, -EDESTADDRREQ, cw_udp_send(OWN(udp), NULL, 0, NULL));
ENTRY(WAIT, 0, cw_udp_recv(OWN(udp), NEEDED(buffer), SIZE(sizeof buffer), NULL, NULL));
ENTRY(ANYWHERE, 0, cw_udp_local_address(OWN(udp), NEEDED(&address)));
ENTRY(ANYWHERE, POSITIVE, cw_udp_fd(OWN(udp)));
ENTRY(ANYWHERE, 0, cw_udp_shutdown(OWN(udp), SIDES(CW_READ)));
ENTRY(ANYWHERE, 0, cw_udp_close(FREED(udp)));

/* Processes and signals */
#define SIGNAL(good) INVALID(INVALID(good, -1), INT_MAX)
ENTRY(ANYWHERE, 0,
      cw_process_spawn(MADE(process), INVALID(NEEDED(program), program + 1),
                       GROWABLE(cw_process_options, NULL)));
UNIX_ENTRY(ANYWHERE, 0,
           cw_process_spawn_with_fds(MADE(process), NEEDED(program), NULL,
                                     NEEDED((&(cw_child_fd){INVALID(9, -1), FD(2)})), SIZE(1)));
ENTRY(ANYWHERE, 0, cw_process_detach(FREED(process)));
ENTRY(ANYWHERE, 0, cw_process_directory_check(NEEDED("/")));
ENTRY(ANYWHERE, POSITIVE, cw_process_id(OWN(process)));
ENTRY(WAIT, 0, cw_process_wait(OWN(process), NULL, NULL));
ENTRY(ANYWHERE, 0, cw_process_kill(OWN(process), SIGNAL(0)));
ENTRY(ANYWHERE, 0, cw_process_close(FREED(process)));
ENTRY(ANYWHERE, 0,
      cw_signals_open(MADE(signals), NEEDED(&(int){SIGNAL(SIGUSR1)}), INVALID(SIZE(1), 0)));
ENTRY(WAIT, 0, cw_signals_wait(OWN(signals), NULL));
ENTRY(ANYWHERE, 0, cw_signals_shutdown(OWN(signals)));
ENTRY(ANYWHERE, 0, cw_signals_close(FREED(signals)));

/* All cores */
#define INDEX INVALID(INVALID(INVALID(CW_ANY_LOOP, 1), -2), INT_MIN)
ENTRY(ANYWHERE, 0, cw_loop_pool_create(MADE(loops), INVALID(SIZE(1), 1025)));
ENTRY(ANYWHERE, 1, cw_loop_pool_size(SHARED(loops)));
ENTRY(ANYWHERE, 0, cw_loop_pool_destroy(SPENT(loops)));
ENTRY(ANYWHERE, CW_ESTATE, cw_loop_pool_destroy(HAVE(parallel) ? have.loops : NULL));
ENTRY(ANYWHERE, CW_ESTATE, cw_loop_index());
ENTRY(TASK, 0, cw_parallel_open(MADE(parallel), SHARED(loops), SIZE_MAX, FLAGS(CW_ISOLATE)));
ENTRY(ANYWHERE, 0, cw_parallel_spawn(SHARED(parallel), INDEX, NEEDED(succeed), NULL, OPTIONS));
ENTRY(IN_THREAD, 0, cw_parallel_spawn(SHARED(parallel), 0, succeed, NULL, NULL));
ENTRY(ANYWHERE, 0, cw_parallel_spawn_pt(SHARED(parallel), INDEX, NEEDED(succeed), NULL));
ENTRY(ANYWHERE, 0,
      cw_parallel_spawn_after(SHARED(parallel), INDEX, NEEDED(&(cw_future *){SHARED(future)}),
                              SIZE(1), NEEDED(succeed), NULL, NULL, OPTIONS, NULL));
ENTRY(ANYWHERE, 0,
      cw_parallel_spawn_after_pt(SHARED(parallel), INDEX, NEEDED(&(cw_future *){SHARED(future)}),
                                 SIZE(1), NEEDED(succeed), NULL, NULL, NULL));
ENTRY(IN_THREAD, 0, cw_parallel_cancel(SHARED(parallel)));
ENTRY(IN_TASK, 1,
      THEN(cw_parallel_fail(SPENT(parallel), ERROR_CODE), cw_parallel_join(have.parallel)));
ENTRY(IN_THREAD, 0, cw_parallel_report(SHARED(parallel), ERROR_CODE, NEEDED("\xff")));
ENTRY(WAIT, 0, cw_parallel_wait(OWN(parallel)));
ENTRY(TASK, 0, cw_parallel_join(FREED(parallel)));
ENTRY(IN_CORO, CW_ESCOPE, cw_parallel_join(HAVE(parallel)));
ENTRY(ANYWHERE, 0, cw_thread_chan_create(MADE(thread_chan), SIZE(256), INVALID(256, SIZE_MAX)));
#if SIZE_MAX > UINT32_MAX
ENTRY(ANYWHERE, -ENOMEM, cw_thread_chan_create(MADE(thread_chan), 1, SIZE_MAX >> 8));
#endif
ENTRY(ANYWHERE, 0, cw_thread_chan_create(MADE(thread_chan), SIZE(0), 0));
ENTRY(WAIT, 0, cw_thread_chan_send(SHARED(thread_chan), NEEDED(&item)));
ENTRY(WAIT, 0, cw_thread_chan_recv(SHARED(thread_chan), NEEDED(&item)));
ENTRY(IN_THREAD, 0, cw_thread_chan_try_send(SHARED(thread_chan), NEEDED(&item)));
ENTRY(IN_THREAD, 0, cw_thread_chan_try_recv(SHARED(thread_chan), NEEDED(&item)));
ENTRY(IN_THREAD, 0, cw_thread_chan_item_size(SHARED(thread_chan), NULL));
ENTRY(IN_THREAD, 0, cw_thread_chan_close(SHARED(thread_chan)));
ENTRY(IN_THREAD, 0, cw_thread_chan_destroy(SPENT(thread_chan)));
ENTRY(ANYWHERE, 0, cw_listener_share(FREED(listener), MADE(shared)));
ENTRY(IN_THREAD, POSITIVE, cw_shared_listener_port(SHARED(shared)));
ENTRY(IN_THREAD, POSITIVE, cw_shared_listener_fd(SHARED(shared)));
ENTRY(IN_THREAD, 0, cw_shared_listener_unlink_on_close_set(SHARED(shared), 1));
ENTRY(WAIT, 0, cw_shared_listener_accept(SHARED(shared), MADE(stream)));
ENTRY(IN_THREAD, 0, cw_shared_listener_shutdown(SHARED(shared)));
ENTRY(IN_THREAD, 0, cw_shared_listener_close(SPENT(shared)));
ENTRY(ANYWHERE, 0, cw_stream_detach(FREED(stream), MADE(detached)));
ENTRY(ANYWHERE, 0, cw_stream_attach(MADE(stream), SPENT(detached)));
ENTRY(IN_THREAD, 0, cw_detached_stream_close(SPENT(detached)));

/* Inspection */
ENTRY(ANYWHERE, 0, cw_dump(MADE(text), FLAGS(CW_JSON)));
ENTRY(IN_THREAD, CW_ENOTASK, cw_dump(MADE(text), 0));
ENTRY(ANYWHERE, 0, cw_dump_signal_set(INVALID(SIGNAL(0), SIGSEGV), FLAGS(CW_JSON)));
ENTRY(ANYWHERE, 0, cw_traceback_hook_add(NEEDED(no_traceback), NULL));
ENTRY(ANYWHERE, 0, cw_metrics_get(NEEDED(GROWABLE(cw_metrics, &(cw_metrics){0}))));
ENTRY(IN_THREAD, CW_ENOTASK, cw_metrics_get(&(cw_metrics){0}));
ENTRY(IN_THREAD, CW_ENOTASK, cw_metrics_count_blocking());
ENTRY(ANYWHERE, 0, cw_stall_hook_set(INVALID(INT64_MAX, -1), NULL, NULL));
ENTRY(IN_THREAD, 0, cw_switch_hook_add(NEEDED(ignore_switch), NULL));
ENTRY(ANYWHERE, CW_ESTATE, cw_switch_hook_add(ignore_switch, NULL));
ENTRY(IN_THREAD, 0, cw_trace_start(INVALID(ROOM(1), 0)));
ENTRY(IN_THREAD, CW_ESTATE, cw_trace_export(MADE(text)));
ENTRY(IN_THREAD, 0, cw_trace_stop());
