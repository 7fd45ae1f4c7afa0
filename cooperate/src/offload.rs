//! Running a name look-up on the core's threads for those, since it has no descriptor to wait for.

use crate::abi;
use crate::call::{Call, Result, Stop};
use std::cell::{Cell, RefCell};
use std::ffi::{c_int, c_void};
use std::ptr;

struct Job<F, T> {
    work: Option<F>,
    result: Option<T>,
}

impl<F: FnOnce() -> T, T> Job<F, T> {
    unsafe extern "C" fn run(job: *mut c_void) -> c_int {
        // SAFETY: it is the boxed job, which the worker has to itself.
        let job = unsafe { &mut *job.cast::<Self>() };
        job.result = job.work.take().map(|work| work());
        0
    }

    unsafe extern "C" fn release(job: *mut c_void) {
        // SAFETY: it is the boxed job, which the core releases once.
        drop(unsafe { Box::from_raw(job.cast::<Self>()) });
    }
}

/// Cancellation ends the wait at once. `work` then finishes alone, and its result is dropped.
fn on_worker<F, T>(work: F) -> Result<T>
where
    F: FnOnce() -> T + Send + 'static,
    T: Send + 'static,
{
    let job = Box::into_raw(Box::new(Job::<F, T> {
        work: Some(work),
        result: None,
    }));
    let (run, release) = (Job::<F, T>::run, Job::<F, T>::release);
    // SAFETY: the job owns all that it uses and may be sent. It is ours again only after success.
    let job = unsafe {
        succeeds(abi::cw_offload_lookup(
            run,
            job.cast(),
            release,
            ptr::null_mut(),
        ))?;
        Box::from_raw(job)
    };
    Ok(job.result.expect("success means that the job ran"))
}

fn succeeds(code: c_int) -> Result<()> {
    abi::check(code).map_err(Stop::from_code)
}

/// A task's body, whose argument points to a `&dyn Fn()`.
unsafe extern "C" fn call_closure(closure: *mut c_void) -> c_int {
    // SAFETY: the spawner keeps the closure until it has joined the task.
    unsafe { (*closure.cast::<&dyn Fn()>())() };
    0
}

impl Call {
    /// Runs `work` on a worker thread. A child task waits for the worker, so that the caller's own wait
    /// can have the name of its call in the dump.
    pub(crate) fn offload<F, T>(&self, work: F) -> Result<T>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.admit(|| true)?;
        let (work, result) = (Cell::new(Some(work)), RefCell::new(None));
        let (mut queue, mut group) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: the handles are used between their making and their freeing, and the child, which
        // borrows from this frame, is joined before the queue is freed.
        unsafe {
            succeeds(abi::cw_wait_queue_create(&mut queue))?;
            let child: &dyn Fn() = &|| {
                result.replace(work.take().map(on_worker));
                abi::cw_wait_queue_wake_all(queue);
            };
            let waited = succeeds(abi::cw_group_open(&mut group, 0, 0)).and_then(|()| {
                let arg = (&raw const child).cast_mut().cast();
                let waited = succeeds(abi::cw_spawn(group, call_closure, arg, ptr::null()))
                    .and_then(|()| {
                        succeeds(self.wait_with(&mut |waiter| match *result.borrow() {
                            Some(_) => 0,
                            None => abi::cw_waiter_enqueue(waiter, queue),
                        }))
                    });
                // The child does not fail, and a cancellation has been seen by one of the waits.
                abi::cw_group_join(group);
                waited
            });
            abi::cw_wait_queue_destroy(queue);
            waited?;
        }
        result.into_inner().expect("the wait ended with a result")
    }
}
