//! How near the process is to its limits on address space and on the number of mappings.
//!
//! The figures are read from `/proc`, without allocating. Finding a limit by mapping up to it would
//! make other threads' allocations fail meanwhile.

use std::fs::File;
use std::io::Read;
use std::sync::atomic::{AtomicI64, AtomicUsize, Ordering::Relaxed};

/// The numbers at the start of a short file.
fn numbers<const N: usize>(path: &str) -> Option<[usize; N]> {
    let mut text = [0; 160];
    let length = File::open(path).ok()?.read(&mut text).ok()?;
    let mut words = str::from_utf8(&text[..length])
        .ok()?
        .split_ascii_whitespace();
    let mut numbers = [0; N];
    for number in &mut numbers {
        *number = words.next()?.parse().ok()?;
    }
    Some(numbers)
}

/// How many more bytes `RLIMIT_AS` and `RLIMIT_DATA` allow. `None` if one is set and `/proc` cannot be
/// read, as when no descriptor is left; or if neither is set, and 32-bit addresses are the limit.
pub(crate) fn address_space_left() -> Option<usize> {
    let [all, data] = [libc::RLIMIT_AS, libc::RLIMIT_DATA].map(|resource| {
        let mut limit = libc::rlimit {
            rlim_cur: libc::RLIM_INFINITY,
            rlim_max: libc::RLIM_INFINITY,
        };
        // SAFETY: the call only fills in the record.
        unsafe { libc::getrlimit(resource, &mut limit) };
        limit.rlim_cur as usize
    });
    if all.min(data) == libc::RLIM_INFINITY as usize {
        return cfg!(target_pointer_width = "64").then_some(usize::MAX);
    }
    let [all_pages, _, _, _, _, data_pages] = numbers("/proc/self/statm")?;
    let left = |limit: usize, pages| limit.saturating_sub(pages * crate::sys::memory::page_size());
    Some(left(all, all_pages).min(left(data, data_pages)))
}

fn mappings_left() -> Option<usize> {
    let [limit] = numbers("/proc/sys/vm/max_map_count")?;
    let (mut maps, mut text, mut count) = (File::open("/proc/self/maps").ok()?, [0; 1024], 0);
    loop {
        match maps.read(&mut text).ok()? {
            0 => return Some(limit.saturating_sub(count)),
            length => count += text[..length].iter().filter(|&&it| it == b'\n').count(),
        }
    }
}

/// How many more guards may split their mappings before the mappings are counted again.
static SPLITS_ALLOWED: AtomicUsize = AtomicUsize::new(64);
/// The second in which a count last found too few left.
static REFUSED_AT: AtomicI64 = AtomicI64::new(NEVER);
const NEVER: i64 = -1;

#[allow(clippy::useless_conversion, reason = "`time_t` may have 32 bits")]
fn seconds_since_boot() -> i64 {
    // SAFETY: a zeroed time is valid, and the clock always exists.
    unsafe {
        let mut time = std::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_MONOTONIC_COARSE, &mut time);
        time.tv_sec.into()
    }
}

/// Whether one more guard may take two mappings, and still leave some for `malloc` and for threads.
///
/// Counting takes time in proportion to the mappings. So each count allows for half of what is left,
/// and a refusal stands for up to a second.
pub(crate) fn may_split_mapping() -> bool {
    const HEADROOM: usize = 1024;
    const FEW: usize = 512;
    let take_one = |allowed: usize| allowed.checked_sub(1);
    if SPLITS_ALLOWED
        .fetch_update(Relaxed, Relaxed, take_one)
        .is_ok()
    {
        return true;
    }
    let now = seconds_since_boot();
    if REFUSED_AT.load(Relaxed) == now {
        return false;
    }
    let fit = mappings_left().map_or(FEW, |left| left.saturating_sub(HEADROOM) / 2);
    match (fit / 2).max(fit.min(FEW)).checked_sub(1) {
        Some(more) => SPLITS_ALLOWED.store(more, Relaxed),
        None => REFUSED_AT.store(now, Relaxed),
    }
    fit > 0
}

/// Has the next guard ask again, if the last was refused.
pub(crate) fn note_unmapped() {
    REFUSED_AT.store(NEVER, Relaxed);
}
