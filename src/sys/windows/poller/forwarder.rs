//! A thread that waits on the completion port for a loop that is embedded in a host's.
//!
//! A host can wait for an event object, but not for a port. So this thread moves the port's events to
//! the queue, which signals such an object.

use super::READ;
use super::queue::{Key, Port, Queue, lock};
use crate::sys::thread;
use crate::{Error, Result};
use std::os::windows::io::AsRawHandle;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::thread::JoinHandle;
use windows_sys::Win32::Foundation::{WAIT_FAILED, WAIT_TIMEOUT};
use windows_sys::Win32::System::Threading::{INFINITE, WaitForSingleObject};

struct Shared {
    /// The thread takes these, and keeps the lock until it has dropped them.
    inputs: Mutex<Option<(Arc<Queue>, mpsc::Receiver<Port>)>>,
    is_stopping: AtomicBool,
    failure: OnceLock<Error>,
}

pub(super) struct Forwarder {
    queue: Arc<Queue>,
    shared: Arc<Shared>,
    thread: JoinHandle<()>,
}

impl Shared {
    fn run(&self) {
        let mut inputs = lock(&self.inputs);
        let Some((queue, receiver)) = inputs.take() else {
            return;
        };
        if let Ok(Err(error)) = receiver.recv().map(|port| self.forward(port, &queue)) {
            self.failure.get_or_init(|| error);
            queue.post(Key::WAKER, READ);
        }
    }

    fn forward(&self, mut port: Port, queue: &Queue) -> Result<()> {
        while !self.is_stopping.load(SeqCst) {
            (port.wait(true)?).for_each(|event| queue.post(event.key, event.ready));
        }
        Ok(())
    }
}

impl Forwarder {
    /// The second result hands the port over, so that the caller keeps it if there is no thread.
    pub(super) fn spawn(queue: &Arc<Queue>) -> Result<(Forwarder, impl FnOnce(Port) + use<>)> {
        let (sender, receiver) = mpsc::channel();
        let shared = Arc::new(Shared {
            inputs: Mutex::new(Some((Arc::clone(queue), receiver))),
            is_stopping: AtomicBool::new(false),
            failure: OnceLock::new(),
        });
        let theirs = Arc::clone(&shared);
        let forwarder = Forwarder {
            queue: Arc::clone(queue),
            shared,
            thread: thread::spawn("coweave-poller".into(), Box::new(move || theirs.run()))?,
        };
        // The receiver lives until the thread has the port, or the forwarder is dropped.
        Ok((forwarder, move |port| drop(sender.send(port))))
    }

    /// With `block`, waits until the queue has events.
    pub(super) fn wait(&self, block: bool) -> Result<()> {
        if let Some(&error) = self.shared.failure.get() {
            return Err(error);
        }
        let signal = self.queue.signal()?;
        // SAFETY: the call takes no pointer, and the queue keeps the event open.
        if block && unsafe { WaitForSingleObject(signal.handle(), INFINITE) } == WAIT_FAILED {
            return Err(Error::last_os_error());
        }
        Ok(())
    }
}

/// The thread is not joined. It needs the loader's lock to start and to end, and a thread-local's
/// destructor holds that lock. So this waits only until the port and the queue are let go of.
impl Drop for Forwarder {
    fn drop(&mut self) {
        self.shared.is_stopping.store(true, SeqCst);
        self.queue.interrupt();
        // A process that is exiting has ended the thread, which then never gives up its lock.
        // SAFETY: the call takes no pointer, and the handle is open.
        if unsafe { WaitForSingleObject(self.thread.as_raw_handle(), 0) } == WAIT_TIMEOUT {
            drop(lock(&self.shared.inputs).take());
        }
    }
}
