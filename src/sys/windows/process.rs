//! Starting a program, and learning of its end.
//!
//! A child is given one line of text in place of a list of arguments. The standard library quotes them
//! so that they come out as they went in, and refuses those that a batch file would take for commands.

use super::handle::{BorrowedSource, OwnedHandle, OwnedSource, RawSource};
use super::signal::{SIGBREAK, SIGKILL};
use super::{check, pipe};
use crate::{Error, Result};
use std::cell::{Cell, RefCell};
use std::ffi::{CStr, CString, c_int};
use std::os::windows::io::{AsHandle, AsRawHandle};
use std::os::windows::process::CommandExt;
use std::path::{self, Path};
use std::process::{self, Command, ExitStatus, Stdio};
use std::ptr::null;
use windows_sys::Win32::Foundation::{HANDLE, NTSTATUS};
use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, GenerateConsoleCtrlEvent};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_BREAKAWAY_OK,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation,
    SetInformationJobObject, TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{
    CREATE_NEW_PROCESS_GROUP, CREATE_SUSPENDED, TerminateProcess,
};

#[link(name = "ntdll")]
unsafe extern "system" {
    /// `ResumeThread` needs the child's first thread, which the standard library keeps to itself.
    fn NtResumeProcess(process: HANDLE) -> NTSTATUS;
}

/// A child that a signal has ended exits with this plus the signal's number, as a shell would report.
const SIGNALLED: u32 = 128;

/// The index of a standard stream: 0 for input, 1 for output and 2 for errors.
pub(crate) type StandardIndex = u8;

/// This process's standard stream, which a child inherits by default.
pub(crate) fn standard_source(index: StandardIndex) -> RawSource {
    c_int::from(index).into()
}

/// What a child gets as one of its standard streams.
pub(crate) enum Redirect {
    Inherit,
    /// The same as its standard output.
    ToOutput,
    To(OwnedHandle),
}

impl Redirect {
    /// A socket is refused: ours are non-blocking, which a child's reads and writes would not expect.
    pub(crate) fn to(source: impl Into<OwnedSource>) -> Result<Redirect> {
        match source.into() {
            OwnedSource::Handle(handle) => Ok(Redirect::To(handle)),
            OwnedSource::Socket(_) => Err(Error::EOPNOTSUPP),
        }
    }

    pub(crate) fn to_null_device() -> Result<Redirect> {
        pipe::null_device().map(Redirect::To)
    }
}

/// A child's standard input, output and error.
pub(crate) struct Redirects([Redirect; 3]);

impl Redirects {
    /// Each of `numbered` follows the number that it is to have. A child has only the standard three,
    /// so one can do no more than stand in for a stream that is inherited.
    pub(crate) fn new(
        mut standard: [Redirect; 3],
        numbered: Vec<(c_int, Redirect)>,
    ) -> Result<Redirects> {
        for (number, redirect) in numbered {
            match standard.get_mut(usize::try_from(number).or(Err(Error::INVAL))?) {
                Some(place @ Redirect::Inherit) => *place = redirect,
                Some(_) => return Err(Error::INVAL),
                None => return Err(Error::EOPNOTSUPP),
            }
        }
        Ok(Redirects(standard))
    }

    fn stdio(&self, index: usize) -> Result<Stdio> {
        let handle = match (&self.0[index], &self.0[1]) {
            (Redirect::Inherit, _) => return Ok(Stdio::inherit()),
            (Redirect::To(handle), _) | (_, Redirect::To(handle)) => handle,
            _ => return Ok(std::io::stdout().into()),
        };
        Ok(handle.as_handle().try_clone_to_owned()?.into())
    }
}

/// What to start, and how. The strings are UTF-8.
pub(crate) struct Launch<'a> {
    /// Not empty.
    pub(crate) arguments: &'a [CString],
    pub(crate) environment: Option<&'a [CString]>,
    pub(crate) directory: Option<&'a CStr>,
    pub(crate) redirects: Redirects,
    pub(crate) own_group: bool,
}

fn text(string: &CStr) -> Result<&str> {
    string.to_str().or(Err(Error::EILSEQ))
}

/// Fails as a launch would if `path` cannot be a working directory. `CreateProcess` has one error for a
/// directory that is missing and for a file.
pub(crate) fn check_directory(path: &Path) -> Result<()> {
    let is_directory = path.metadata()?.is_dir();
    is_directory.then_some(()).ok_or(Error::ENOTDIR)
}

/// Splits `NAME=value`. The names in which `cmd` keeps each drive's directory begin with a `=`.
fn split_variable(entry: &str) -> Result<(&str, &str)> {
    let mut signs = entry.match_indices('=').filter(|it| it.0 > 0);
    let (at, _) = signs.next().ok_or(Error::INVAL)?;
    Ok((&entry[..at], &entry[at + 1..]))
}

impl Launch<'_> {
    fn command(&self) -> Result<Command> {
        let program = text(&self.arguments[0])?;
        if program.is_empty() {
            return Err(Error::ENOENT);
        }
        let mut command = Command::new(program);
        if let Some(directory) = self.directory {
            let directory = Path::new(text(directory)?);
            check_directory(directory)?;
            // `CreateProcess` would look for a relative path from the parent's directory.
            if program.contains(path::is_separator) {
                command = Command::new(path::absolute(directory.join(program))?);
            }
            command.current_dir(directory);
        }
        for argument in &self.arguments[1..] {
            command.arg(text(argument)?);
        }
        if let Some(environment) = self.environment {
            command.env_clear();
            for entry in environment {
                let (name, value) = split_variable(text(entry)?)?;
                command.env(name, value);
            }
        }
        command.stdin(self.redirects.stdio(0)?);
        command.stdout(self.redirects.stdio(1)?);
        command.stderr(self.redirects.stdio(2)?);
        Ok(command)
    }

    pub(crate) fn start(&self) -> Result<Child> {
        let mut command = self.command()?;
        let job = self.own_group.then(new_job).transpose()?;
        if job.is_some() {
            // It must be in the job before it can start programs of its own.
            command.creation_flags(CREATE_SUSPENDED | CREATE_NEW_PROCESS_GROUP);
        }
        let mut process = command.spawn().map_err(|error| match error.kind() {
            std::io::ErrorKind::NotFound => Error::ENOENT,
            _ => error.into(),
        })?;
        if let Some(Err(error)) = job.as_ref().map(|job| resume_in(job, &process)) {
            let _ = process.kill(); // It has not run, and the first failure is the one to report.
            return Err(error);
        }
        Ok(Child {
            id: process.id(),
            process: RefCell::new(process),
            job,
            own_group: self.own_group,
            ended_with: Cell::new(0),
        })
    }
}

/// A job object, which holds a child and all that it starts, but for programs that ask to leave.
fn new_job() -> Result<OwnedHandle> {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_BREAKAWAY_OK;
    let (record, size) = ((&raw const limits).cast(), size_of_val(&limits) as u32);
    // SAFETY: both pointers may be null, the new handle is ours alone, and the record has that size.
    unsafe {
        let job = OwnedHandle::from_call(CreateJobObjectW(null(), null()))?;
        let class = JobObjectExtendedLimitInformation;
        check(SetInformationJobObject(
            job.borrowed().raw(),
            class,
            record,
            size,
        ))?;
        Ok(job)
    }
}

fn resume_in(job: &OwnedHandle, process: &process::Child) -> Result<()> {
    // SAFETY: neither call takes a pointer.
    unsafe {
        check(AssignProcessToJobObject(
            job.borrowed().raw(),
            process.as_raw_handle(),
        ))?;
        let is_running = NtResumeProcess(process.as_raw_handle()) >= 0;
        is_running.then_some(()).ok_or(Error::EACCES)
    }
}

/// A child. Its id stays its own for as long as this lives.
pub(crate) struct Child {
    id: u32,
    process: RefCell<process::Child>,
    job: Option<OwnedHandle>,
    pub(crate) own_group: bool,
    /// The signal in whose name it was first terminated, or zero.
    ended_with: Cell<c_int>,
}

impl Child {
    pub(crate) fn id(&self) -> u32 {
        self.id
    }

    /// Always true, since Windows has no fork.
    pub(crate) fn is_own(&self) -> bool {
        true
    }

    /// A source that becomes readable when the child ends, unless there are no handles left.
    pub(crate) fn open_exit_source(&self) -> Option<OwnedHandle> {
        let copy = self.process.borrow().as_handle().try_clone_to_owned();
        copy.ok().map(OwnedHandle::from)
    }

    /// Nothing to do: the status is there by the time the source is readable.
    pub(crate) fn finish_exit(&self, _: BorrowedSource<'_>) {}

    /// Its status, if it has ended. There is nothing to reap.
    pub(crate) fn try_wait(&self, _reap: bool) -> Result<Option<ExitStatus>> {
        Ok(self.process.borrow_mut().try_wait()?)
    }

    /// Nothing to do: a process that has ended goes with its last handle.
    pub(crate) fn reap_later(&self) -> Result<()> {
        Ok(())
    }

    /// The signal that gave it this status, if any did.
    #[cfg(feature = "capi")]
    pub(crate) fn ending_signal(&self, status: ExitStatus) -> Option<c_int> {
        use windows_sys::Win32::Foundation::STATUS_CONTROL_C_EXIT;
        let (code, sent) = (status.code()?, self.ended_with.get());
        match sent {
            1.. if code == SIGNALLED as c_int + sent => Some(sent),
            SIGBREAK if code == STATUS_CONTROL_C_EXIT => Some(sent),
            _ => (code == STATUS_CONTROL_C_EXIT).then_some(libc::SIGINT),
        }
    }

    /// Whether this is a signal's number, here or on Unix.
    pub(crate) fn is_signal(number: c_int) -> bool {
        (0..=64).contains(&number)
    }

    /// `SIGKILL` and `SIGTERM` end the child, and its job if it has one. `SIGBREAK` is Ctrl-Break, which
    /// Windows sends only to a whole group.
    pub(crate) fn signal(&self, number: c_int) -> Result<()> {
        match number {
            0 => return Ok(()),
            SIGKILL | libc::SIGTERM => self.terminate(SIGNALLED + number as u32)?,
            SIGBREAK if self.own_group => {
                if self.try_wait(false)?.is_none() {
                    // SAFETY: the call takes no pointer. The group has the id of its running leader.
                    check(unsafe { GenerateConsoleCtrlEvent(CTRL_BREAK_EVENT, self.id) })?;
                }
            }
            _ => return Err(Error::EOPNOTSUPP),
        }
        if matches!(self.ended_with.get(), 0 | SIGBREAK) {
            self.ended_with.set(number);
        }
        Ok(())
    }

    fn terminate(&self, code: u32) -> Result<()> {
        if let Some(job) = &self.job {
            // SAFETY: the call takes no pointer.
            return check(unsafe { TerminateJobObject(job.borrowed().raw(), code) });
        }
        // SAFETY: the call takes no pointer.
        match check(unsafe { TerminateProcess(self.process.borrow().as_raw_handle(), code) }) {
            Err(Error::EACCES) => Ok(()), // The handle has every right, so the child is ending already.
            other => other,
        }
    }

    /// Like [`signal`](Self::signal), with one that cannot be caught.
    pub(crate) fn kill(&self) -> Result<()> {
        self.signal(SIGKILL)
    }
}
