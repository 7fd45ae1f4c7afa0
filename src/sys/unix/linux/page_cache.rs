//! The calls that use only what the kernel has cached of a path or a file, and fail rather than block.
//! They are made by number, since older C libraries lack them.

use crate::Result;
use crate::sys::check;
use std::ffi::{CStr, c_int, c_ulong};
use std::mem;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};

/// The flags of an open that has no effect, and whose reads come from the cache.
pub(crate) const HARMLESS_FLAGS: c_int =
    libc::O_CLOEXEC | libc::O_NOCTTY | libc::O_NOFOLLOW | libc::O_NONBLOCK | libc::O_NOATIME;
/// With any of these, a read either fails or waits for the device whatever is cached.
pub(crate) const UNCACHED_FLAGS: c_int = libc::O_DIRECT | libc::O_PATH | libc::O_WRONLY;

/// Fails with `EAGAIN` if the first byte is not cached.
#[inline]
pub(crate) fn read_at(file: BorrowedFd<'_>, space: &mut [u8], offset: u64) -> Result<usize> {
    let part = libc::iovec {
        iov_base: space.as_mut_ptr().cast(),
        iov_len: space.len(),
    };
    // The offset goes in two words, of which a 64-bit kernel ignores the second.
    let (low, high) = (offset as c_ulong, (offset >> 32) as c_ulong);
    let (fd, parts, flags) = (file.as_raw_fd(), 1 as c_ulong, libc::RWF_NOWAIT);
    // SAFETY: the one part's range is `space`'s.
    let count = unsafe { libc::syscall(libc::SYS_preadv2, fd, &part, parts, low, high, flags) };
    Ok(check(count)? as usize)
}

/// Fails with `EAGAIN` if a step of the path is not cached. Unless it `may_cross_mounts`, it also fails
/// if the path leaves the mount on which it starts.
pub(crate) fn open(path: &CStr, flags: c_int, may_cross_mounts: bool) -> Result<OwnedFd> {
    // SAFETY: a zeroed request is valid, the path ends in a NUL, and the new descriptor is ours alone.
    unsafe {
        let mut how = mem::zeroed::<libc::open_how>();
        how.flags = (flags | libc::O_CLOEXEC) as u64;
        how.resolve = libc::RESOLVE_CACHED;
        if !may_cross_mounts {
            how.resolve |= libc::RESOLVE_NO_XDEV;
        }
        let (from, size) = (libc::AT_FDCWD, size_of_val(&how));
        let fd = check(libc::syscall(
            libc::SYS_openat2,
            from,
            path.as_ptr(),
            &how,
            size,
        ))?;
        Ok(OwnedFd::from_raw_fd(fd as c_int))
    }
}

/// The device of the file at a cached path, found without a word to its file system. `None` if it is no
/// regular file.
pub(crate) fn device_at(path: &CStr, flags: c_int) -> Result<Option<u64>> {
    /// The kernel's `struct statx`, which the `libc` crate does not have for every C library.
    #[repr(C, align(8))]
    struct Status([u32; 64]);
    const AT_STATX_DONT_SYNC: c_int = 0x4000;
    const STATX_TYPE: u32 = 1;
    let place = open(path, libc::O_PATH | flags & libc::O_NOFOLLOW, true)?;
    let (fd, flags) = (place.as_raw_fd(), libc::AT_EMPTY_PATH | AT_STATX_DONT_SYNC);
    let mut status = Status([0; 64]);
    // SAFETY: the path ends in a NUL, and the record has the 256 bytes that the call fills in.
    check(unsafe {
        libc::syscall(
            libc::SYS_statx,
            fd,
            c"".as_ptr(),
            flags,
            STATX_TYPE,
            &mut status,
        )
    })?;
    let [first, second, ..] = status.0[7].to_ne_bytes();
    let is_regular = u32::from(u16::from_ne_bytes([first, second])) & libc::S_IFMT == libc::S_IFREG;
    Ok(is_regular.then(|| libc::makedev(status.0[34], status.0[35])))
}

/// Whether the file system is one that opens a cached file, and tells its size, without asking a disk, a
/// server or a daemon. The question itself may block.
pub(crate) fn is_local(file: BorrowedFd<'_>) -> bool {
    const LOCAL: [u32; 10] = [
        0x0000_ef53, // ext2, ext3 and ext4
        0x5846_5342, // XFS
        0x9123_683e, // Btrfs
        0xf2f5_2010, // F2FS
        0x2fc1_2fc1, // ZFS
        0xca45_1a4e, // bcachefs
        0x0102_1994, // tmpfs
        0x794c_7630, // overlayfs
        0x7371_7368, // SquashFS
        0xe0f5_e1e2, // EROFS
    ];
    // SAFETY: a zeroed record is valid, and the call only fills it in.
    unsafe {
        let mut system = mem::zeroed::<libc::statfs64>();
        libc::fstatfs64(file.as_raw_fd(), &mut system) == 0
            && LOCAL.contains(&(system.f_type as u32))
    }
}
