//! A hold on a script's child, with which another thread can kill it.

use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::ptr::{null, null_mut};
use windows_sys::Win32::Foundation::{HANDLE, WAIT_TIMEOUT};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_BREAKAWAY_OK,
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
    JobObjectBasicAccountingInformation, JobObjectExtendedLimitInformation,
    QueryInformationJobObject, SetInformationJobObject, TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{
    OpenProcess, PROCESS_SET_QUOTA, PROCESS_SYNCHRONIZE, PROCESS_TERMINATE, TerminateProcess,
    WaitForSingleObject,
};

pub(super) enum Child {
    Process(OwnedHandle),
    /// A job with the child, and what it starts from now on. The core keeps its own job to itself.
    Group(OwnedHandle),
}

/// # Safety
/// `handle` is null, or is new and nothing else owns it.
pub(super) unsafe fn own(handle: HANDLE) -> Option<OwnedHandle> {
    // SAFETY: the caller's promise.
    (!handle.is_null()).then(|| unsafe { OwnedHandle::from_raw_handle(handle) })
}

fn job_around(process: &OwnedHandle) -> Option<OwnedHandle> {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_BREAKAWAY_OK;
    let (record, size) = ((&raw const limits).cast(), size_of_val(&limits) as u32);
    // SAFETY: both pointers may be null, the handle is new, and the record has that size.
    unsafe {
        let job = own(CreateJobObjectW(null(), null()))?;
        let (raw, class) = (job.as_raw_handle(), JobObjectExtendedLimitInformation);
        let is_inside = SetInformationJobObject(raw, class, record, size) != 0
            && AssignProcessToJobObject(raw, process.as_raw_handle()) != 0;
        is_inside.then_some(job)
    }
}

impl Child {
    /// The caller has the child open, so that the id is still its own.
    pub fn open(id: u32, own_group: bool) -> Option<Child> {
        let rights = PROCESS_TERMINATE | PROCESS_SYNCHRONIZE | PROCESS_SET_QUOTA;
        // SAFETY: the handle is new.
        let process = unsafe { own(OpenProcess(rights, 0, id)) }?;
        let job = own_group.then(|| job_around(&process)).flatten();
        Some(job.map_or(Child::Process(process), Child::Group))
    }

    pub fn is_running(&self) -> bool {
        let mut counts = JOBOBJECT_BASIC_ACCOUNTING_INFORMATION::default();
        let (class, size) = (
            JobObjectBasicAccountingInformation,
            size_of_val(&counts) as u32,
        );
        // SAFETY: the record has that size, and its length need not be stored.
        unsafe {
            match self {
                Child::Process(it) => WaitForSingleObject(it.as_raw_handle(), 0) == WAIT_TIMEOUT,
                Child::Group(job) => {
                    let record = (&raw mut counts).cast();
                    QueryInformationJobObject(job.as_raw_handle(), class, record, size, null_mut());
                    counts.ActiveProcesses > 0
                }
            }
        }
    }

    pub fn kill(&self, status: u32) {
        // SAFETY: neither call takes a pointer.
        unsafe {
            match self {
                Child::Process(process) => TerminateProcess(process.as_raw_handle(), status),
                Child::Group(job) => TerminateJobObject(job.as_raw_handle(), status),
            }
        };
    }
}
