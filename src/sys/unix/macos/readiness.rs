//! Asking which descriptors are ready now. `poll` is built on kqueue here, so it misses the end of a named
//! pipe, calls a device such as `/dev/tty` invalid, and answers only one entry for each number. `select`
//! does none of that.

use crate::sys::check;
use crate::{Result, fallible};
use std::ffi::c_int;
use std::ptr;

unsafe extern "C" {
    /// The form whose sets may be of any length.
    #[link_name = "select$DARWIN_EXTSN"]
    fn select(
        count: c_int,
        read: *mut u32,
        write: *mut u32,
        error: *mut u32,
        timeout: *mut libc::timeval,
    ) -> c_int;
}

/// Whether kqueue takes such a descriptor, and yet misses some of its changes. It is silent when the other
/// end of a named pipe is closed. A pipe without a name is on no device.
pub(crate) fn has_missed_events(status: &libc::stat) -> bool {
    status.st_mode & libc::S_IFMT == libc::S_IFIFO && status.st_dev != 0
}

/// Where a descriptor is in a set.
fn word_and_bit(fd: c_int) -> (usize, u32) {
    (fd as usize / 32, 1 << (fd % 32))
}

/// Answers as `poll` with no timeout would, except that a hang-up or an error shows as readiness.
pub(crate) fn poll_now(entries: &mut [libc::pollfd]) -> Result<()> {
    // One closed descriptor would fail the whole call.
    for entry in &mut *entries {
        // SAFETY: the command takes no argument, and refuses a number that is not open.
        let is_open = unsafe { libc::fcntl(entry.fd, libc::F_GETFD) } != -1;
        entry.revents = if is_open { 0 } else { libc::POLLNVAL };
    }
    let open = || entries.iter().filter(|entry| entry.revents == 0);
    let Some(last) = open().map(|entry| entry.fd).max() else {
        return Ok(());
    };
    let words = word_and_bit(last).0 + 1;
    let mut sets = fallible::collect((0..2 * words).map(|_| 0u32))?;
    let directions = [(libc::POLLIN, 0), (libc::POLLOUT, words)];
    for entry in open() {
        let (word, bit) = word_and_bit(entry.fd);
        for (_, set) in directions.iter().filter(|it| entry.events & it.0 != 0) {
            sets[set + word] |= bit;
        }
    }
    let (read, write) = sets.split_at_mut(words);
    let (read, write) = (read.as_mut_ptr(), write.as_mut_ptr());
    let mut now = libc::timeval {
        tv_sec: 0,
        tv_usec: 0,
    };
    // SAFETY: each set has a bit for every number up to `last`.
    check(unsafe { select(last + 1, read, write, ptr::null_mut(), &mut now) })?;
    for entry in entries.iter_mut().filter(|entry| entry.revents == 0) {
        let (word, bit) = word_and_bit(entry.fd);
        let ready = directions.iter().filter(|it| sets[it.1 + word] & bit != 0);
        entry.revents = entry.events & ready.map(|it| it.0).sum::<libc::c_short>();
    }
    Ok(())
}
