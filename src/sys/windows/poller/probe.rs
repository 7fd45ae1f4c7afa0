//! Asking which sources are ready right now, without waiting.

use super::{Kind, READ, WRITE};
use crate::sys::handle::RawSource;
use crate::sys::windows::socket::check;
use crate::{Error, Result};
use windows_sys::Win32::Foundation::{WAIT_FAILED, WAIT_TIMEOUT};
use windows_sys::Win32::Networking::WinSock::{
    POLLERR, POLLHUP, POLLNVAL, POLLRDNORM, POLLWRNORM, WSAPOLLFD, WSAPoll,
};
use windows_sys::Win32::System::Threading::WaitForSingleObject;

/// A question about one source's readiness and, after [`Probe::ask`], its answer.
pub(crate) struct Probe {
    source: RawSource,
    directions: u32,
    answer: Result<u32>,
}

impl Probe {
    pub(crate) fn new(source: RawSource, directions: u32) -> Probe {
        Probe {
            source,
            directions,
            answer: Ok(0),
        }
    }

    /// Answers all the probes. It does not block.
    pub(crate) fn ask(probes: &mut [Probe]) -> Result<()> {
        for one in probes {
            one.answer = probe(one.source, one.directions);
        }
        Ok(())
    }

    /// Which of the directions are ready. A regular file always is.
    pub(crate) fn answer(&self) -> Result<u32> {
        self.answer
    }
}

/// Which of `directions` are ready now.
pub(crate) fn probe(source: RawSource, directions: u32) -> Result<u32> {
    if directions == 0 {
        return Ok(0);
    }
    let ready = match Kind::of(source)? {
        Kind::Socket => probe_socket(source, directions)?,
        Kind::Announced(state) => state.ready(),
        Kind::File => READ | WRITE,
        Kind::Waitable if directions & READ == 0 => return Err(Error::EOPNOTSUPP),
        // SAFETY: the call takes no pointer.
        Kind::Waitable => match unsafe { WaitForSingleObject(source.handle(), 0) } {
            WAIT_FAILED => return Err(Error::last_os_error()),
            WAIT_TIMEOUT => 0,
            _ => READ,
        },
    };
    Ok(ready & directions)
}

fn probe_socket(source: RawSource, directions: u32) -> Result<u32> {
    let wanted = [(READ, POLLRDNORM), (WRITE, POLLWRNORM)].into_iter();
    let mut entry = WSAPOLLFD {
        fd: source.0,
        events: wanted
            .filter(|it| directions & it.0 != 0)
            .map(|it| it.1)
            .sum(),
        revents: 0,
    };
    // SAFETY: there is one entry.
    check(unsafe { WSAPoll(&mut entry, 1, 0) })?;
    if entry.revents & POLLNVAL != 0 {
        return Err(Error::EBADF);
    }
    // Here a hang-up means only that the peer has finished sending, so a write may still block.
    let found = [
        (READ, POLLRDNORM | POLLHUP | POLLERR),
        (WRITE, POLLWRNORM | POLLERR),
    ]
    .into_iter();
    Ok(found
        .filter(|it| entry.revents & it.1 != 0)
        .map(|it| it.0)
        .sum())
}
