//! A thread that waits on the completion port for a loop that is embedded in a host's.
//!
//! A host can wait for an event object, but not for a port. So this thread moves the port's events to
//! the queue, which signals such an object.

use super::READ;
use super::queue::{Key, Port, Queue};
use crate::{Error, Result};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock, mpsc};
use std::thread::{self, JoinHandle};
use windows_sys::Win32::Foundation::WAIT_FAILED;
use windows_sys::Win32::System::Threading::{INFINITE, WaitForSingleObject};

struct Shared {
    queue: Arc<Queue>,
    is_stopping: AtomicBool,
    failure: OnceLock<Error>,
}

pub(super) struct Forwarder {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

impl Shared {
    fn forward(&self, mut port: Port) -> Result<()> {
        while !self.is_stopping.load(SeqCst) {
            (port.wait(true)?).for_each(|event| self.queue.post(event.key, event.ready));
        }
        Ok(())
    }
}

impl Forwarder {
    /// The second result hands the port over, so that the caller keeps it if there is no thread.
    pub(super) fn spawn(queue: &Arc<Queue>) -> Result<(Forwarder, impl FnOnce(Port) + use<>)> {
        let shared = Arc::new(Shared {
            queue: Arc::clone(queue),
            is_stopping: AtomicBool::new(false),
            failure: OnceLock::new(),
        });
        let (theirs, (sender, receiver)) = (Arc::clone(&shared), mpsc::channel());
        let thread = thread::Builder::new()
            .name("coweave-poller".into())
            .spawn(move || {
                if let Ok(Err(error)) = receiver.recv().map(|port| theirs.forward(port)) {
                    theirs.failure.get_or_init(|| error);
                    theirs.queue.post(Key::WAKER, READ);
                }
            })?;
        let thread = Some(thread);
        // The thread keeps the receiver until it has the port.
        Ok((Forwarder { shared, thread }, move |port| {
            drop(sender.send(port))
        }))
    }

    /// With `block`, waits until the queue has events.
    pub(super) fn wait(&self, block: bool) -> Result<()> {
        if let Some(&error) = self.shared.failure.get() {
            return Err(error);
        }
        let signal = self.shared.queue.signal()?;
        // SAFETY: the call takes no pointer, and the queue keeps the event open.
        if block && unsafe { WaitForSingleObject(signal.handle(), INFINITE) } == WAIT_FAILED {
            return Err(Error::last_os_error());
        }
        Ok(())
    }
}

impl Drop for Forwarder {
    fn drop(&mut self) {
        self.shared.is_stopping.store(true, SeqCst);
        self.shared.queue.interrupt();
        // The library may be unloaded next. A panic there has been printed already.
        drop(self.thread.take().map(JoinHandle::join));
    }
}
