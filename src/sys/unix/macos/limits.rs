//! How near the process is to its limits on address space and mappings. macOS enforces neither.

pub(crate) fn address_space_left() -> Option<usize> {
    Some(usize::MAX)
}

pub(crate) fn may_split_mapping() -> bool {
    true
}

pub(crate) fn note_unmapped() {}
