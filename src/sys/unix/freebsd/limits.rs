//! How near the process is to its limit on address space. FreeBSD has none on the number of mappings.

/// `None` under a limit, since the system does not say how much of it is in use.
pub(crate) fn address_space_left() -> Option<usize> {
    let mut limit = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: the call only fills the record in.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };
    (limit.rlim_cur == libc::RLIM_INFINITY).then_some(usize::MAX)
}

pub(crate) fn may_split_mapping() -> bool {
    true
}

pub(crate) fn note_unmapped() {}
