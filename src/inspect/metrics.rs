//! Numbers for a dashboard. They are counted when asked for, so spawning and waiting keep no count.

use crate::runtime::{Activity, Reason, Scheduler};
use crate::{Result, offload};
use std::time::Duration;

/// The state of one thread's loop.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Metrics {
    /// Tasks that have been spawned and have not ended.
    pub tasks: usize,
    /// Tasks in the ready queue.
    pub ready: usize,
    /// Waits to send on a channel.
    pub waiting_to_send: usize,
    /// Waits to receive from a channel, or in a select.
    pub waiting_to_recv: usize,
    /// Waits for a mutex, a pool's resource, a semaphore or a place in a group.
    pub waiting_to_acquire: usize,
    /// Waits that a descriptor or another thread may end.
    pub waiting_outside: usize,
    /// Sleeps and deadlines that are set.
    pub timers: usize,
    /// Blocking calls of the whole process that have no worker thread yet.
    pub offload_queue: usize,
    /// The longest round of the last second or two: how long an event may have gone unnoticed.
    pub lag: Duration,
    /// The longest round since the loop began.
    pub lag_max: Duration,
    /// The time that the loop has spent awake.
    pub busy: Duration,
    /// Stacks that this thread's tasks and coroutines have from its pool.
    pub stacks: usize,
    /// Their size in bytes, most of which is only address space.
    pub stack_reserved: usize,
    /// The bytes of the pool that are in memory, those of free stacks included.
    pub stack_resident: usize,
    /// Calls that could not be made waits, and blocked the thread, since the loop began.
    pub blocking_calls: u64,
}

/// Measures this thread's loop, in a time that grows with the number of tasks. Fails with
/// [`Error::NOTASK`](crate::Error::NOTASK) if there is none.
pub fn metrics() -> Result<Metrics> {
    let scheduler = Scheduler::current()?;
    let (statistics, stacks) = (&scheduler.statistics, scheduler.thread.stack_usage());
    let duration = |nanoseconds: i64| Duration::from_nanos(nanoseconds as u64);
    let mut metrics = Metrics {
        timers: scheduler.timers.count(),
        offload_queue: offload::queue_length(),
        lag: duration(statistics.lag()),
        lag_max: duration(statistics.longest.get()),
        busy: duration(statistics.busy.get()),
        stacks: stacks.count,
        stack_reserved: stacks.reserved,
        stack_resident: stacks.resident,
        blocking_calls: statistics.blocking_calls.get(),
        ..Metrics::default()
    };
    scheduler.for_each_task(&mut |task| {
        metrics.tasks += usize::from(!task.is_future_waiter());
        metrics.waiting_outside += usize::from(task.expects_outside());
        match task.activity() {
            Activity::Ready if !task.is_future_waiter() => metrics.ready += 1,
            Activity::Waiting(Reason::Send) => metrics.waiting_to_send += 1,
            Activity::Waiting(Reason::Recv | Reason::Select) => metrics.waiting_to_recv += 1,
            Activity::Waiting(
                Reason::Mutex | Reason::Resource | Reason::Semaphore | Reason::Spawn,
            ) => metrics.waiting_to_acquire += 1,
            _ => {}
        }
    });
    Ok(metrics)
}
