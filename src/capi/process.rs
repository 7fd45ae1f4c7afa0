//! `cw_process`.

use super::file::path;
use super::options::growable;
use super::stream::cw_stream;
use super::{Handle, boundary, create, handle, put, range, release, required};
use crate::fallible;
use crate::owner::Owner;
use crate::process::RawProcess;
use crate::sys::process::check_directory;
use crate::{Command, Error, Result, Stdio};
use std::ffi::{OsStr, OsString, c_char, c_int};
use std::{mem, ptr};

/// The child shares the parent's own.
pub const CW_STDIO_INHERIT: u32 = 0;
/// A new pipe, whose other end is stored in `*stream`.
pub const CW_STDIO_PIPE: u32 = 1;
/// `/dev/null`.
pub const CW_STDIO_NULL: u32 = 2;
/// A copy of `fd`: a file, say, or the `cw_stream_fd` of another child's pipe.
pub const CW_STDIO_FD: u32 = 3;
/// For standard error alone: wherever the child's standard output goes.
pub const CW_STDIO_OUTPUT: u32 = 4;

/// The child gets a process group of its own, and `cw_process_kill` and `cw_process_close` reach all of
/// that group.
pub const CW_PROCESS_OWN_GROUP: u32 = 1;

/// A child process.
pub struct cw_process;

impl Handle for cw_process {
    type Object = RawProcess;

    fn owner(process: &RawProcess) -> Owner {
        process.owner
    }
}

/// What a child gets as its standard input, output or error.
#[repr(C)]
pub struct cw_stdio {
    /// One of `CW_STDIO_*`.
    pub mode: u32,
    /// For `CW_STDIO_FD`. It stays the caller's.
    pub fd: c_int,
    /// For `CW_STDIO_PIPE`: where to store the parent's end, which the caller closes. Otherwise NULL.
    pub stream: *mut *mut cw_stream,
}

/// Settings for a child process. Zero means the default, and so does a NULL pointer to the whole.
#[repr(C)]
pub struct cw_process_options {
    /// `sizeof(cw_process_options)`, which lets the struct grow.
    pub size: usize,
    /// The child's working directory.
    pub directory: *const c_char,
    /// The child's whole environment, in place of the parent's: "NAME=value" strings, and then NULL.
    pub environment: *const *const c_char,
    /// Its standard input.
    pub input: cw_stdio,
    /// Its standard output.
    pub output: cw_stdio,
    /// Its standard error.
    pub error: cw_stdio,
    /// `CW_PROCESS_OWN_GROUP`.
    pub flags: u64,
}

unsafe fn read_options(options: *const cw_process_options) -> Result<cw_process_options> {
    // SAFETY: the module's contract; the struct starts with its size, and zero suits every field.
    unsafe {
        if options.is_null() {
            return Ok(mem::zeroed());
        }
        let options = growable(options)?;
        if options.flags & !u64::from(CW_PROCESS_OWN_GROUP) != 0 {
            return Err(Error::INVAL);
        }
        Ok(ptr::read(options))
    }
}

fn copy(text: &OsStr) -> Result<OsString> {
    let bytes = fallible::copy(text.as_encoded_bytes())?;
    // SAFETY: they are all the bytes of an `OsStr`.
    Ok(unsafe { OsString::from_encoded_bytes_unchecked(bytes) })
}

/// `None` for NULL.
unsafe fn optional(text: *const c_char) -> Option<Result<OsString>> {
    // SAFETY: the module's contract.
    (!text.is_null()).then(|| unsafe { path(text) }.and_then(copy))
}

unsafe fn strings(list: *const *const c_char) -> Result<Option<Vec<OsString>>> {
    // SAFETY: the module's contract: the list ends in NULL.
    let at = |index| unsafe { optional(*list.add(index)) };
    let all = || fallible::collect_results((0..).map_while(at));
    (!list.is_null()).then(all).transpose()
}

#[cfg(unix)]
unsafe fn copy_of<'a>(fd: c_int) -> Result<Stdio<'a>> {
    // SAFETY: the module's contract.
    unsafe { super::socket::lent(fd) }.map(Stdio::Fd)
}

#[cfg(windows)]
unsafe fn copy_of<'a>(fd: c_int) -> Result<Stdio<'a>> {
    let source = crate::sys::handle::RawSource::from(fd);
    source.check_open()?;
    // SAFETY: it is open, and the caller lends it for the call.
    Ok(Stdio::Handle(
        unsafe { source.assume_open() }.handle().into(),
    ))
}

unsafe fn stdio<'a>(stdio: &cw_stdio) -> Result<Stdio<'a>> {
    Ok(match (stdio.mode, stdio.stream.is_null()) {
        (CW_STDIO_INHERIT, true) => Stdio::Inherit,
        (CW_STDIO_PIPE, false) => Stdio::Pipe,
        (CW_STDIO_NULL, true) => Stdio::Null,
        // SAFETY: the module's contract.
        (CW_STDIO_FD, true) => unsafe { copy_of(stdio.fd) }?,
        (CW_STDIO_OUTPUT, true) => Stdio::Output,
        _ => return Err(Error::INVAL),
    })
}

/// Starts the program `argv[0]` with the arguments `argv`, which end in NULL. A name with no slash is
/// looked for in the parent's `PATH`, and no shell is involved. The child starts with no signal blocked
/// or ignored. It needs no task.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_process_spawn(
    process: *mut *mut cw_process,
    argv: *const *const c_char,
    options: *const cw_process_options,
) -> c_int {
    // SAFETY: the module's contract.
    unsafe { cw_process_spawn_with_fds(process, argv, options, ptr::null(), 0) }
}

/// A descriptor that a child gets.
#[repr(C)]
pub struct cw_child_fd {
    /// The number that it has in the child.
    pub number: c_int,
    /// What it is a copy of, which stays the caller's.
    pub fd: c_int,
}

/// Like `cw_process_spawn`, and gives the child `fd_count` descriptors more, at any numbers. A number
/// that is negative or given twice gets `CW_EINVAL`, and one beyond the limit on descriptors `-EBADF`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_process_spawn_with_fds(
    process: *mut *mut cw_process,
    argv: *const *const c_char,
    options: *const cw_process_options,
    fds: *const cw_child_fd,
    fd_count: usize,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe {
        let (process, options) = (required(process)?, read_options(options)?);
        let (input, output, error) = (&options.input, &options.output, &options.error);
        let fds = (*range(fds.cast_mut(), fd_count)?).iter();
        let numbered = fds.map(|it| Ok((it.number, copy_of(it.fd)?)));
        let command = Command {
            arguments: strings(argv)?
                .filter(|it| !it.is_empty())
                .ok_or(Error::INVAL)?,
            environment: strings(options.environment)?,
            directory: optional(options.directory).transpose()?,
            standard: [stdio(input)?, stdio(output)?, stdio(error)?],
            numbered: fallible::collect_results(numbered)?,
            own_group: options.flags != 0,
        };
        let child = command.spawn()?;
        for (wanted, pipe) in [
            (input, child.stdin),
            (output, child.stdout),
            (error, child.stderr),
        ] {
            if let Some(pipe) = pipe {
                create(wanted.stream, || Ok(pipe.0))?;
            }
        }
        create(process, || Ok(child.raw))
    })
}

/// Returns 0 if a child could have `directory` as its working directory, and otherwise the error that
/// `cw_process_spawn` gives for it. A missing directory and a missing program are both `-ENOENT` there,
/// and this tells which it was.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_process_directory_check(directory: *const c_char) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| check_directory(unsafe { path(directory) }?.as_ref()))
}

/// Returns the child's process id.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_process_id(process: *const cw_process) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { handle(process) }.map(|process| process.child.id() as c_int))
}

/// Waits for the child to end. If it exited, `exit_code` is its code and `signal_number` is 0. If a
/// signal ended it, `exit_code` is 128 plus that signal, as in a shell.
///
/// Every wait gets the same answer, and a cancelled one leaves the child running.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_process_wait(
    process: *mut cw_process,
    exit_code: *mut c_int,
    signal_number: *mut c_int,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe {
        // Another task may close the handle during the wait.
        let process = std::rc::Rc::clone(&*handle(process)?);
        let status = process.wait()?;
        let signal = process.child.ending_signal(status);
        put(
            exit_code,
            signal.map_or(status.code().unwrap_or(128), |it| 128 + it),
        );
        put(signal_number, signal.unwrap_or(0));
        Ok(())
    })
}

/// Sends a signal to the child, or to its group if it has its own. If it has ended, that is no error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_process_kill(process: *mut cw_process, signal_number: c_int) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { handle(process) }?.kill(signal_number))
}

/// Lets the child outlive its handle, and this process, and on success frees the handle. A thread reaps
/// the child when it ends, so it leaves no zombie. It fails only if no thread can be started. Tasks
/// that wait for the child get `CW_ECLOSED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_process_detach(process: *mut cw_process) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe {
        handle(process)?.detach()?;
        release(process).map(drop)
    })
}

/// Kills the child with `SIGKILL` if it still runs, reaps it, and frees the handle. It is no wait, so it
/// works in a cancelled task. Tasks that wait for the child get `CW_ECLOSED`. The child's pipes stay
/// open until they are closed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_process_close(process: *mut cw_process) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { release(process) }.map(|process| process.close()))
}
