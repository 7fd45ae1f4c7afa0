//! `gethostbyname` and its kin. As in `names`, a look-up runs on a worker thread, into a buffer of its own.

use crate::call::{Call, Result, Stop};
use crate::{abi, thread};
use libc::{AF_INET, c_char, c_int, c_void, hostent, socklen_t};
use std::ffi::{CStr, CString};
use std::sync::{Arc, Mutex};
use std::{mem, ptr, slice};

/// The `h_errno` that says to see `errno`.
const NETDB_INTERNAL: c_int = -1;

unsafe extern "C" {
    safe fn __h_errno_location() -> *mut c_int;
}

replace! {
    fn gethostbyname(name: *const c_char) -> *mut hostent =
        |call| find_and_keep(call, Query::name(name, None)?);
    fn gethostbyname2(name: *const c_char, family: c_int) -> *mut hostent =
        |call| find_and_keep(call, Query::name(name, Some(family))?);
    fn gethostbyaddr(address: *const c_void, length: socklen_t, family: c_int) -> *mut hostent =
        |call| find_and_keep(call, Query::address(address, length, family)?);

    fn gethostbyname_r(
        name: *const c_char,
        entry: *mut hostent, buffer: *mut c_char, size: usize, result: *mut *mut hostent, error: *mut c_int,
    ) -> c_int = |call| find_into(call, Query::name(name, None)?, entry, buffer, size, result, error);
    fn gethostbyname2_r(
        name: *const c_char, family: c_int,
        entry: *mut hostent, buffer: *mut c_char, size: usize, result: *mut *mut hostent, error: *mut c_int,
    ) -> c_int = |call| find_into(call, Query::name(name, Some(family))?, entry, buffer, size, result, error);
    fn gethostbyaddr_r(
        address: *const c_void, length: socklen_t, family: c_int,
        entry: *mut hostent, buffer: *mut c_char, size: usize, result: *mut *mut hostent, error: *mut c_int,
    ) -> c_int =
        |call| find_into(call, Query::address(address, length, family)?, entry, buffer, size, result, error);
}

enum Query {
    Name(CString, c_int),
    /// The address, in words so that it is aligned, its length and its family.
    Address([u32; 4], socklen_t, c_int),
}

impl Query {
    /// # Safety
    /// `name` is null or a C string.
    unsafe fn name(name: *const c_char, family: Option<c_int>) -> Result<Query> {
        // SAFETY: by the contract.
        let name = (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) });
        Ok(Query::Name(
            name.ok_or(Stop::Pass)?.into(),
            family.unwrap_or(AF_INET),
        ))
    }

    /// # Safety
    /// `address` is null or has `length` bytes.
    unsafe fn address(address: *const c_void, length: socklen_t, family: c_int) -> Result<Query> {
        let mut copy = [0u32; 4];
        if address.is_null() || length as usize > size_of_val(&copy) {
            return Err(Stop::Pass);
        }
        // SAFETY: by the contract, and there is room.
        unsafe {
            ptr::copy_nonoverlapping(
                address.cast::<u8>(),
                copy.as_mut_ptr().cast(),
                length as usize,
            )
        };
        Ok(Query::Address(copy, length, family))
    }

    /// Blocks. The buffer grows until the answer fits.
    fn answer(&self) -> Answer {
        let mut words = 128;
        loop {
            let mut storage = vec![0usize; words];
            let (buffer, size) = (storage.as_mut_ptr().cast(), size_of_val(&*storage));
            let (mut found, mut h_errno) = (ptr::null_mut(), 0);
            // SAFETY: zeros are a valid entry, and every pointer is to a value here of the stated size.
            let (entry, code) = unsafe {
                let mut entry = mem::zeroed();
                let code = match self {
                    Query::Name(name, family) => next::gethostbyname2_r(
                        name.as_ptr(),
                        *family,
                        &mut entry,
                        buffer,
                        size,
                        &mut found,
                        &mut h_errno,
                    ),
                    Query::Address(address, length, family) => next::gethostbyaddr_r(
                        address.as_ptr().cast(),
                        *length,
                        *family,
                        &mut entry,
                        buffer,
                        size,
                        &mut found,
                        &mut h_errno,
                    ),
                };
                (entry, code)
            };
            if code != libc::ERANGE {
                let entry = (!found.is_null()).then_some(entry);
                return Answer {
                    entry,
                    code,
                    h_errno,
                    errno: thread::errno(),
                    _storage: storage,
                };
            }
            words *= 2;
        }
    }
}

struct Answer {
    /// It points into `_storage`.
    entry: Option<hostent>,
    code: c_int,
    h_errno: c_int,
    errno: c_int,
    _storage: Vec<usize>,
}

// SAFETY: its pointers lead only to its own storage, which we do not change once it is filled in.
unsafe impl Send for Answer {}
// SAFETY: the same.
unsafe impl Sync for Answer {}

/// A cancellation is an answer too, since these functions report failures in their own way.
fn find(call: &Call, query: Query) -> Result<Answer> {
    let answer = call
        .offload(move || query.answer())
        .or_else(|stop| match stop {
            Stop::Error(errno) => Ok(Answer {
                entry: None,
                code: errno,
                h_errno: NETDB_INTERNAL,
                errno,
                _storage: Vec::new(),
            }),
            Stop::Pass => Err(stop),
        })?;
    if answer.entry.is_none() && answer.h_errno == NETDB_INTERNAL {
        call.errno.set(answer.errno);
    }
    Ok(answer)
}

/// The C library keeps one result for the whole process. Here each task keeps its latest too, so that
/// another's look-up does not take it away while it waits to connect.
fn find_and_keep(call: &Call, query: Query) -> Result<*mut hostent> {
    static LATEST: Mutex<Option<Arc<Answer>>> = Mutex::new(None);
    unsafe extern "C" fn release(answer: *mut c_void) {
        // SAFETY: it is the count that the task was given below.
        drop(unsafe { Arc::from_raw(answer.cast::<Answer>()) });
    }
    let answer = Arc::new(find(call, query)?);
    let Some(entry) = &answer.entry else {
        // SAFETY: it is the address of this thread's `h_errno`.
        unsafe { *__h_errno_location() = answer.h_errno };
        return Ok(ptr::null_mut());
    };
    let tasks_count = Arc::into_raw(Arc::clone(&answer)).cast_mut().cast();
    // SAFETY: the key is a static's address, and `release` takes that count. In a task it cannot fail.
    unsafe { abi::cw_task_local_set((&raw const LATEST).cast(), tasks_count, release) };
    // If another thread has the lock, its look-up counts as the later one.
    if let Ok(mut latest) = LATEST.try_lock() {
        *latest = Some(Arc::clone(&answer));
    }
    Ok(ptr::from_ref(entry).cast_mut())
}

/// # Safety
/// As for `gethostbyname_r`.
unsafe fn find_into(
    call: &Call,
    query: Query,
    entry: *mut hostent,
    buffer: *mut c_char,
    size: usize,
    result: *mut *mut hostent,
    error: *mut c_int,
) -> Result<c_int> {
    let answer = find(call, query)?;
    // SAFETY: by the contract, and the resolver has filled in the answer's entry.
    unsafe {
        result.write(ptr::null_mut());
        let Some(found) = &answer.entry else {
            error.write(answer.h_errno);
            return Ok(answer.code);
        };
        let Some(copy) = (Room {
            next: buffer,
            left: size,
        })
        .copy_entry(found) else {
            error.write(NETDB_INTERNAL);
            call.errno.set(libc::ERANGE);
            return Ok(libc::ERANGE);
        };
        entry.write(copy);
        result.write(entry);
        error.write(0);
    }
    Ok(0)
}

/// What is left of the caller's buffer: `left` writable bytes at `next`.
struct Room {
    next: *mut c_char,
    left: usize,
}

impl Room {
    /// The copy is aligned as a pointer is, which suits lists and addresses alike.
    fn copy<T: Copy>(&mut self, items: &[T]) -> Option<*mut T> {
        let padding = self.next.addr().wrapping_neg() % align_of::<usize>();
        self.left = self.left.checked_sub(padding + size_of_val(items))?;
        // SAFETY: there was room, and the caller's buffer does not overlap the worker's.
        unsafe {
            let start = self.next.add(padding).cast::<T>();
            start.copy_from_nonoverlapping(items.as_ptr(), items.len());
            self.next = start.add(items.len()).cast();
            Some(start)
        }
    }

    /// # Safety
    /// `list` ends in a null, and each item has as many bytes as `length` says.
    unsafe fn copy_list(
        &mut self,
        list: *const *mut c_char,
        length: impl Fn(*const c_char) -> usize,
    ) -> Option<*mut *mut c_char> {
        // SAFETY: by the contract.
        let mut copies = unsafe {
            let items = (0..)
                .map(|index| *list.add(index))
                .take_while(|item| !item.is_null());
            items
                .map(|item| self.copy(slice::from_raw_parts(item, length(item))))
                .collect::<Option<Vec<_>>>()?
        };
        copies.push(ptr::null_mut());
        self.copy(&copies)
    }

    /// # Safety
    /// The resolver has filled in `entry`.
    unsafe fn copy_entry(&mut self, entry: &hostent) -> Option<hostent> {
        // SAFETY: by the contract.
        unsafe {
            let text_length = |text| libc::strlen(text) + 1;
            Some(hostent {
                h_name: self.copy(slice::from_raw_parts(
                    entry.h_name,
                    text_length(entry.h_name),
                ))?,
                h_aliases: self.copy_list(entry.h_aliases, text_length)?,
                h_addr_list: self.copy_list(entry.h_addr_list, |_| entry.h_length as usize)?,
                ..*entry
            })
        }
    }
}
