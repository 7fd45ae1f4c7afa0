//! Runs the interleavings of the library's protocols between threads. A lost wake-up leaves every
//! thread asleep, which loom reports as a deadlock.
//!
//! The files under test are the library's own. `runtime` stands for what loom cannot run: the kernel,
//! and the loop that sleeps in it.
#![cfg(test)]

#[path = "../../../src/pool/channel_state.rs"]
mod channel_state;
#[path = "../../../src/countdown.rs"]
mod countdown;
#[path = "../../../src/pool/group_state.rs"]
mod group_state;
#[path = "../../../src/inbox.rs"]
mod inbox;
#[path = "../../../src/pool/job_queues.rs"]
mod job_queues;
#[path = "../../../src/locked.rs"]
mod locked;
#[path = "../../../src/number_map.rs"]
#[allow(dead_code)]
mod number_map;
#[path = "../../../src/sync/ring.rs"]
#[allow(dead_code)]
mod ring;
#[path = "../../../src/pool/waiter_queue.rs"]
mod waiter_queue;

mod runtime;

mod channels;
mod dependencies;
mod groups;
mod stealing;
mod waking;

use coweave::{Error, Result};

/// Every waiter is a task.
mod sync {
    pub(crate) use crate::ring::Ring;
    pub(crate) use crate::runtime::RemoteWaker as AnyWaker;
}

mod fallible {
    /// Memory does not run out here.
    pub(crate) fn uninit<T>(length: usize) -> crate::Result<Box<[std::mem::MaybeUninit<T>]>> {
        Ok(Box::new_uninit_slice(length))
    }
}

/// The process never forks.
mod sys {
    pub(crate) mod fork {
        pub(crate) fn generation() -> u32 {
            0
        }
    }

    pub(crate) mod fork_lock {
        pub(crate) type ThreadNumber = u8;
        pub(crate) use this_thread as last_to_fork;

        pub(crate) fn this_thread() -> ThreadNumber {
            0
        }
    }
}

mod arch {
    /// No sanitizer is linked.
    macro_rules! weak_function {
        ($name:ident: $type:ty) => {
            None::<$type>
        };
    }
    pub(crate) use weak_function;
}

/// Runs `scenario` in every order that preempts a thread at most this often.
fn check(preemptions: usize, scenario: fn()) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(preemptions);
    builder.check(scenario);
}
