//! Opening and reading a file on the loop's own thread, when the kernel has all that this takes cached.
//!
//! The kernel can promise that looking a path up will not block, but not that the file system's own part
//! of an open will not: FUSE asks a daemon, and NFS a server. So a file is opened here only if it is known
//! to be on a local file system. Workers find out which those are, when they open a first file on each.

// `dev_t` differs between systems.
#![allow(clippy::unnecessary_cast)]

use super::descriptor::{self, above_standard};
use super::file::{NativePath, OpenOptions, Opened};
use super::handle::BorrowedHandle;
use super::os::page_cache as os;
use super::status;
use crate::{Error, Result};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// The devices that workers have seen, each as twice its number, plus one if it is local. A device may
/// push another out of its slot, and that one is then looked at again.
static DEVICES: [AtomicU64; 31] = [const { AtomicU64::new(0) }; 31];
/// The device of `/`, once it is known to be local.
static ROOT_DEVICE: AtomicU64 = AtomicU64::new(0);
/// Whether the last file was on that device, so that the next probably is.
static EXPECTS_ROOT: AtomicBool = AtomicBool::new(false);
/// Whether any device is known to be local.
static HAS_LOCAL: AtomicBool = AtomicBool::new(false);
/// Whether the kernel, an emulator or a sandbox has refused the calls.
static IS_REFUSED: AtomicBool = AtomicBool::new(false);

fn slot(device: u64) -> &'static AtomicU64 {
    &DEVICES[(device % DEVICES.len() as u64) as usize]
}

/// Whether the device is local, if that is known.
fn recall(device: u64) -> Option<bool> {
    let entry = slot(device).load(Relaxed);
    (entry >> 1 == device).then_some(entry & 1 == 1)
}

/// Whether `file`, which is on `device`, is local. It may block.
pub(super) fn learn(file: BorrowedFd<'_>, device: u64) -> bool {
    recall(device).unwrap_or_else(|| {
        let is_local = os::is_local(file);
        slot(device).store(device << 1 | u64::from(is_local), Relaxed);
        HAS_LOCAL.fetch_or(is_local, Relaxed);
        if is_local && status::of_path(c"/", true).is_ok_and(|it| it.st_dev as u64 == device) {
            ROOT_DEVICE.store(device, Relaxed);
        }
        is_local
    })
}

impl OpenOptions {
    /// Opens a file if that is sure not to block. `None` leaves it to a worker, which also finds the
    /// true cause of any failure.
    pub(crate) fn open_cached(self, path: &NativePath) -> Option<Result<Opened>> {
        let is_possible = HAS_LOCAL.load(Relaxed) && !IS_REFUSED.load(Relaxed);
        if !is_possible || self.flags & !os::HARMLESS_FLAGS != libc::O_RDONLY {
            return None;
        }
        let (path, flags) = (
            path.as_c_str(),
            self.flags | libc::O_NONBLOCK | libc::O_NOCTTY | status::LARGE_FILE,
        );
        // A path that stays on the root's mount needs no look at where it leads.
        let on_root = (EXPECTS_ROOT.load(Relaxed) && path.to_bytes().starts_with(b"/"))
            .then(|| os::open(path, flags, false))
            .filter(|opened| !matches!(opened, Err(Error::EAGAIN | Error::EXDEV)));
        let opened = on_root.unwrap_or_else(|| {
            let device = os::device_at(path, flags)?.filter(|&it| recall(it) == Some(true));
            let is_root = device == Some(ROOT_DEVICE.load(Relaxed));
            if EXPECTS_ROOT.load(Relaxed) != is_root {
                EXPECTS_ROOT.store(is_root, Relaxed);
            }
            device.map_or(Err(Error::EAGAIN), |_| os::open(path, flags, true))
        });
        match opened.and_then(above_standard) {
            Ok(fd) => Some(descriptor::status_of(fd.as_fd()).and_then(|status| {
                let is_local = recall(status.st_dev as u64) == Some(true);
                self.finish(fd, &status, is_local)
            })),
            Err(Error::ENOENT) => Some(Err(Error::ENOENT)),
            Err(Error::ENOSYS | Error::EINVAL | Error::E2BIG) => {
                IS_REFUSED.store(true, Relaxed);
                None
            }
            Err(_) => None,
        }
    }

    pub(super) fn reads_from_cache(self) -> bool {
        self.flags & os::UNCACHED_FLAGS == 0
    }
}

impl BorrowedHandle<'_> {
    /// Reads as much as is cached from `offset` on. It fails with `EAGAIN` if nothing is, and in some other
    /// way if the system cannot tell. On Linux 5.9 and 5.10, zero does not prove the end.
    #[inline]
    pub(crate) fn read_cached(self, space: &mut [u8], offset: u64) -> Result<usize> {
        os::read_at(self.as_fd(), space, offset)
    }
}
