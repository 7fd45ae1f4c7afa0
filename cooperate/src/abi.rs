//! The part of `<coweave.h>` that this library uses. A test compares the constants with the header.

#![allow(non_camel_case_types)]

use std::ffi::{c_char, c_int, c_void};

pub(crate) const CW_ECANCELED: c_int = -4096;
pub(crate) const CW_EINVAL: c_int = -4099;
pub(crate) const CW_ESCOPE: c_int = -4103;
pub(crate) const CW_ENOTREPLACED: c_int = -4113;
pub(crate) const CW_PENDING: c_int = 32752;
pub(crate) const CW_READ: u32 = 1;
pub(crate) const CW_WRITE: u32 = 2;
pub(crate) const CW_FOREVER: i64 = i64::MAX;

pub(crate) type cw_scope = c_void;
pub(crate) type cw_group = c_void;
pub(crate) type cw_wait_queue = c_void;
pub(crate) type cw_waiter = c_void;
pub(crate) type cw_task_fn = unsafe extern "C" fn(*mut c_void) -> c_int;
pub(crate) type cw_release_fn = unsafe extern "C" fn(*mut c_void);
pub(crate) type cw_poll_fn = unsafe extern "C" fn(*mut c_void, *mut cw_waiter) -> c_int;

unsafe extern "C" {
    pub(crate) safe fn cw_now() -> i64;
    pub(crate) safe fn cw_pause() -> c_int;
    pub(crate) safe fn cw_task_id() -> u64;
    pub(crate) safe fn cw_task_can_wait() -> c_int;
    pub(crate) safe fn cw_task_cancelled() -> c_int;
    pub(crate) safe fn cw_task_wait_stamp() -> u64;
    pub(crate) safe fn cw_metrics_count_blocking() -> c_int;
    pub(crate) fn cw_scope_enter(scope: *mut *mut cw_scope, timeout: i64, flags: u32) -> c_int;
    pub(crate) fn cw_scope_exit(scope: *mut cw_scope) -> c_int;
    pub(crate) fn cw_wait(name: *const c_char, poll: cw_poll_fn, arg: *mut c_void) -> c_int;
    pub(crate) fn cw_waiter_watch(waiter: *mut cw_waiter, fd: c_int, events: u32) -> c_int;
    pub(crate) fn cw_waiter_wake_at(waiter: *mut cw_waiter, deadline: i64) -> c_int;
    pub(crate) fn cw_waiter_enqueue(waiter: *mut cw_waiter, queue: *mut cw_wait_queue) -> c_int;
    pub(crate) fn cw_wait_queue_create(queue: *mut *mut cw_wait_queue) -> c_int;
    pub(crate) fn cw_wait_queue_wake_all(queue: *mut cw_wait_queue) -> c_int;
    pub(crate) fn cw_wait_queue_destroy(queue: *mut cw_wait_queue) -> c_int;
    pub(crate) fn cw_group_open(group: *mut *mut cw_group, limit: usize, flags: u32) -> c_int;
    pub(crate) fn cw_group_join(group: *mut cw_group) -> c_int;
    pub(crate) fn cw_spawn(
        group: *mut cw_group,
        function: cw_task_fn,
        arg: *mut c_void,
        options: *const c_void,
    ) -> c_int;
    pub(crate) fn cw_offload_lookup(
        function: cw_task_fn,
        arg: *mut c_void,
        release: cw_release_fn,
        result: *mut c_int,
    ) -> c_int;
    pub(crate) fn cw_task_local_set(
        key: *const c_void,
        value: *mut c_void,
        destructor: cw_release_fn,
    ) -> c_int;
}

pub(crate) fn check(code: c_int) -> Result<(), c_int> {
    if code < 0 { Err(code) } else { Ok(()) }
}
