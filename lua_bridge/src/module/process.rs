//! `cw.process`: starting a child process, and the handle's pipes, `wait` and `kill`.

use super::descriptor::Descriptor;
use super::stream::Stream;
use super::{descriptor, signals};
use crate::call::{Wait, with_descriptor_count};
use crate::frame::{At, Frame, Function};
use crate::handle::{Handle, Handles};
use crate::state::{Anchor, Result};
use crate::sys::{self, Owned};
use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char, c_int};
use std::ptr::{null, null_mut};
use std::rc::Rc;

pub(super) const FUNCTIONS: &[Function] = &[Function::new("process", spawn)];

const OPTIONS: &[&str] = &[
    "directory",
    "environment",
    "error",
    "fds",
    "input",
    "output",
    "own_group",
];

/// The last is for standard error alone.
const MODES: &[(&str, c_int)] = &[
    ("inherit", sys::CW_STDIO_INHERIT),
    ("null", sys::CW_STDIO_NULL),
    ("pipe", sys::CW_STDIO_PIPE),
    ("output", sys::CW_STDIO_OUTPUT),
];

/// The parent's end of a pipe, with its Lua object.
type Pipe = (Rc<Stream>, Anchor);

struct Process {
    /// Shared with the pipes, so that the collector does not kill a child whose output is being read.
    raw: Rc<Owned<sys::cw_process>>,
    /// The child's input, output and error.
    pipes: RefCell<[Option<Rc<Pipe>>; 3]>,
}

impl Handle for Process {
    const NAME: &'static str = "process";
    const HOLDS_DESCRIPTOR: bool = true;
    const METHODS: &'static [Function] = &[
        Function::new("detach", detach),
        Function::new("error", |frame| pipe(frame, 2)),
        Function::new("id", id),
        Function::new("input", |frame| pipe(frame, 0)),
        Function::new("kill", kill),
        Function::new("output", |frame| pipe(frame, 1)),
        Function::new("wait", wait),
    ];

    fn close(&self) {
        self.raw.close();
        self.pipes
            .take()
            .iter()
            .flatten()
            .for_each(|pipe| pipe.0.close());
    }

    /// The last of the process and its pipes to be dropped kills the child.
    fn on_collect(&self) {}

    fn is_closed(&self) -> bool {
        self.raw.is_closed()
    }
}

/// What a child gets as one of its standard streams.
enum Stdio {
    Mode(c_int),
    Pipe(Rc<Stream>),
    Fd(c_int),
    Stream(Rc<Stream>),
}

impl Stdio {
    fn parse(frame: &Frame, name: &str, modes: &[(&str, c_int)]) -> Result<Stdio> {
        let stdio = frame.field(2, name, |frame, value| match frame.type_of(value) {
            sys::LUA_TSTRING => Ok(match frame.choice(value, modes)? {
                sys::CW_STDIO_PIPE => Stdio::Pipe(Rc::new(Stream::new())),
                mode => Stdio::Mode(mode),
            }),
            sys::LUA_TNUMBER => descriptor::number(frame, value).map(Stdio::Fd),
            _ => frame.handle(value).map(Stdio::Stream),
        })?;
        Ok(stdio.unwrap_or(Stdio::Mode(sys::CW_STDIO_INHERIT)))
    }

    fn raw(&self, frame: &Frame, name: &str) -> Result<sys::cw_stdio> {
        let (mode, fd, stream) = match self {
            Stdio::Mode(mode) => (*mode, 0, null_mut()),
            Stdio::Pipe(stream) => (sys::CW_STDIO_PIPE, 0, stream.raw.out()),
            Stdio::Fd(fd) => (sys::CW_STDIO_FD, *fd, null_mut()),
            Stdio::Stream(stream) => {
                let fd = frame
                    .check(stream.fd())
                    .map_err(|error| error.about(format_args!("the child's {name}")));
                (sys::CW_STDIO_FD, fd?, null_mut())
            }
        };
        Ok(sys::cw_stdio {
            mode: mode as u32,
            fd,
            stream,
        })
    }
}

/// A table from names to values, as "NAME=value" strings.
fn environment(frame: &Frame, table: c_int) -> Result<Vec<CString>> {
    if frame.type_of(table) != sys::LUA_TTABLE {
        return Err(frame.wrong_type(table, "table"));
    }
    let keys = frame.push_keys(table)?;
    let variable = |position: usize| {
        let key = frame.get(keys, position as i64)?;
        let name = frame.c_string(key)?.into_bytes();
        if name.is_empty() || name.contains(&b'=') {
            return Err(frame.bad_argument(key, "a variable's name is empty, or contains '='"));
        }
        let value = frame
            .c_string(frame.get(table, &name[..])?)
            .map_err(|error| error.at(format_args!("variable '{}'", name.escape_ascii())))?;
        Ok(CString::new([name, value.into_bytes()].join(&b'=')).expect("neither part has a NUL"))
    };
    (1..=frame.length(keys))
        .map(|position| frame.balanced(|| variable(position)))
        .collect()
}

/// A table from the child's numbers to our descriptors.
fn numbered(frame: &Frame, table: c_int) -> Result<Vec<sys::cw_child_fd>> {
    if frame.type_of(table) != sys::LUA_TTABLE {
        return Err(frame.wrong_type(table, "table"));
    }
    let entry = |key| {
        let number = descriptor::number(frame, key)?;
        let fd = descriptor::number(frame, frame.get(table, At(key))?)?;
        Ok(sys::cw_child_fd { number, fd })
    };
    frame.list(frame.push_keys(table)?, entry)
}

fn pointers(strings: &[CString]) -> Vec<*const c_char> {
    strings
        .iter()
        .map(|string| string.as_ptr())
        .chain([null()])
        .collect()
}

/// What a spawn that failed with `errno` could not use. The system gives the same codes for the
/// program, its interpreter and its working directory, so this looks at them.
fn failed_part(errno: c_int, program: &CStr, directory: Option<&CStr>) -> String {
    // SAFETY: it is a string.
    let is_the_cause =
        |path: &&CStr| unsafe { sys::cw_process_directory_check(path.as_ptr()) } == -errno;
    let name = program.to_string_lossy();
    if let Some(directory) = directory.filter(is_the_cause) {
        format!("{name}: working directory {}", directory.to_string_lossy())
    } else if errno == sys::os::EBADF {
        format!("{name}: its input, output or error, or one of its fds")
    } else if errno == sys::os::ENOENT
        && program.to_bytes().contains(&b'/')
        && sys::os::path(directory.unwrap_or(c"."))
            .join(sys::os::path(program))
            .is_file()
    {
        format!("{name}: its interpreter")
    } else {
        name.to_string()
    }
}

fn spawn(frame: &Frame) -> Result<c_int> {
    let arguments = frame.list(1, |item| frame.c_string(item))?;
    let program = arguments
        .first()
        .ok_or_else(|| frame.bad_argument(1, "a program expected"))?;
    frame.optional(2, |frame, options| frame.options(options, OPTIONS))?;
    let directory = frame.field(2, "directory", |frame, path| frame.c_string(path))?;
    let environment = frame.field(2, "environment", environment)?;
    let own_group = frame.field(2, "own_group", |frame, flag| frame.boolean(flag))? == Some(true);
    let fds = frame.field(2, "fds", numbered)?.unwrap_or_default();
    let stdio = [
        Stdio::parse(frame, "input", &MODES[..3])?,
        Stdio::parse(frame, "output", &MODES[..3])?,
        Stdio::parse(frame, "error", MODES)?,
    ];

    let variables = environment.as_deref().map(pointers);
    // SAFETY: `cw_process_close` frees any process.
    let raw = Rc::new(unsafe { Owned::new(sys::cw_process_close) });
    let pipe_count = stdio
        .iter()
        .filter(|it| matches!(it, Stdio::Pipe(_)))
        .count();
    with_descriptor_count(frame, 1 + pipe_count, || {
        let options = sys::cw_process_options {
            size: size_of::<sys::cw_process_options>(),
            directory: directory.as_ref().map_or(null(), |path| path.as_ptr()),
            environment: variables.as_ref().map_or(null(), Vec::as_ptr),
            input: stdio[0].raw(frame, "input")?,
            output: stdio[1].raw(frame, "output")?,
            error: stdio[2].raw(frame, "error")?,
            flags: if own_group {
                sys::CW_PROCESS_OWN_GROUP as u64
            } else {
                0
            },
        };
        let argv = pointers(&arguments);
        // SAFETY: every pointer outlives the call, and both lists end in null.
        let status = unsafe {
            sys::cw_process_spawn_with_fds(
                raw.out(),
                argv.as_ptr(),
                &options,
                fds.as_ptr(),
                fds.len(),
            )
        };
        frame
            .check(status)
            .map_err(|error| error.about(failed_part(-status, program, directory.as_deref())))
    })?;

    // SAFETY: the process is open.
    let id = raw.with(|raw| unsafe { sys::cw_process_id(raw) });
    sys::sigint::note_child(id, own_group);

    let mut pipes = [const { None }; 3];
    for (pipe, stdio) in pipes.iter_mut().zip(stdio) {
        if let Stdio::Pipe(stream) = stdio {
            stream.child.set(Some(raw.clone()));
            let object = frame
                .push_handle::<Stream>(stream.clone())
                .and_then(|at| frame.anchor(at));
            *pipe = Some(Rc::new((stream, object.inspect_err(|_| raw.close())?)));
        }
    }
    let process = Process {
        raw: raw.clone(),
        pipes: RefCell::new(pipes),
    };
    frame.return_handle(process).inspect_err(|_| raw.close())
}

fn pipe(frame: &Frame, which: usize) -> Result<c_int> {
    let pipe = frame.handle::<Process>(1)?.pipes.borrow()[which].clone();
    frame.push_results(
        &pipe
            .ok_or_else(|| frame.misuse(r#"that option was not "pipe""#))?
            .1,
    )
}

fn id(frame: &Frame) -> Result<c_int> {
    // SAFETY: the handle is open.
    let id = frame
        .handle::<Process>(1)?
        .raw
        .with(|raw| unsafe { sys::cw_process_id(raw) });
    frame.push_results(i64::from(frame.check(id)?))
}

fn kill(frame: &Frame) -> Result<c_int> {
    let process = frame.handle::<Process>(1)?;
    let signal = frame
        .optional(2, signals::number)?
        .unwrap_or(sys::os::SIGTERM);
    match process
        .raw
        // SAFETY: the handle is open.
        .with(|raw| unsafe { sys::cw_process_kill(raw, signal) })
    {
        sys::CW_EINVAL => Err(frame.bad_argument(2, "no such signal")),
        status => frame.check(status).and_then(|_| frame.push_results(true)),
    }
}

fn detach(frame: &Frame) -> Result<c_int> {
    let process = frame.handle::<Process>(1)?;
    // SAFETY: the handle is open. If the call frees it, it is forgotten below.
    let detach = |raw| unsafe { sys::cw_process_detach(raw) };
    frame.check(process.raw.with(detach))?;
    process.raw.take();
    drop(process.pipes.take()); // Those that the script has kept stay open.
    frame.push_results(true)
}

fn wait(frame: &Frame) -> Result<c_int> {
    let (process, mut code, mut signal) = (frame.handle::<Process>(1)?, 0, 0);
    // SAFETY: the handle is open, and both numbers outlive the wait.
    let wait = |raw| unsafe { sys::cw_process_wait(raw, &mut code, &mut signal) };
    frame.wait(|| process.raw.with(wait))?;
    frame.push_results((i64::from(code), (signal != 0).then_some(i64::from(signal))))
}
