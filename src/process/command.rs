//! Describing a program to run, and starting it.

use super::child::{Process, RawProcess};
use crate::fallible;
use crate::io::{self, public::Stream};
use crate::sys::pipe;
use crate::sys::process::{
    Launch, Redirect, Redirects, StandardIndex, check_directory, standard_source,
};
use crate::{Error, Result};
use std::ffi::{CString, OsStr, OsString};
#[cfg(unix)]
use std::os::fd::BorrowedFd;
#[cfg(windows)]
use std::os::windows::io::BorrowedHandle;
use std::path::Path;

/// What a child gets as its standard input, output or error.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub enum Stdio<'a> {
    /// The parent's own.
    #[default]
    Inherit,
    /// A new pipe, whose other end is a field of the [`Process`].
    Pipe,
    /// `/dev/null`, or `NUL` on Windows.
    Null,
    /// A copy of this descriptor: a file, say, or another child's pipe.
    #[cfg(unix)]
    Fd(BorrowedFd<'a>),
    /// A copy of this handle: a file, say, or another child's pipe.
    #[cfg(windows)]
    Handle(BorrowedHandle<'a>),
    /// For standard error alone: wherever the child's standard output goes.
    Output,
}

/// A program to run. No shell sees its arguments.
///
/// ```
/// use coweave::{Command, Stdio};
///
/// coweave::run(|| {
///     let mut child = Command::new("echo").arg("hello").stdout(Stdio::Pipe).spawn()?;
///     assert_eq!(child.stdout.take().unwrap().read_line(80)?.unwrap(), b"hello");
///     assert!(child.wait()?.success());
///     Ok(())
/// })?;
/// # Ok::<(), coweave::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Command<'a> {
    pub(crate) arguments: Vec<OsString>,
    /// Each is `NAME=value`.
    pub(crate) environment: Option<Vec<OsString>>,
    pub(crate) directory: Option<OsString>,
    pub(crate) standard: [Stdio<'a>; 3],
    /// Further descriptors, each after the number that it has in the child.
    pub(crate) numbered: Vec<(i32, Stdio<'a>)>,
    pub(crate) own_group: bool,
}

fn c_string(text: &OsString) -> Result<CString> {
    fallible::c_string(text.as_encoded_bytes())
}

fn c_strings(list: &[OsString]) -> Result<Vec<CString>> {
    fallible::collect_results(list.iter().map(c_string))
}

impl Stdio<'_> {
    /// What the child gets as one of its standard streams, and the parent's end if that is a pipe.
    fn open(self, index: StandardIndex) -> Result<(Redirect, Option<Stream>)> {
        let is_input = index == 0;
        Ok(match self {
            Stdio::Output if index != 2 => return Err(Error::INVAL),
            Stdio::Output => (Redirect::ToOutput, None),
            Stdio::Inherit => {
                io::before_inheriting(standard_source(index))?;
                (Redirect::Inherit, None)
            }
            Stdio::Null => (Redirect::to_null_device()?, None),
            #[cfg(unix)]
            Stdio::Fd(fd) => (Redirect::to(io::for_child(fd.into(), is_input)?)?, None),
            #[cfg(windows)]
            Stdio::Handle(it) => (Redirect::to(io::for_child(it.into(), is_input)?)?, None),
            Stdio::Pipe => {
                let [childs, ours] = pipe::open_for_child(is_input)?;
                (Redirect::to(childs)?, Some(Stream::of_pipe(ours)?))
            }
        })
    }
}

impl<'a> Command<'a> {
    /// A `program` with no slash in it is looked for in the parent's `PATH`.
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Command {
            arguments: vec![program.as_ref().to_owned()],
            environment: None,
            directory: None,
            standard: Default::default(),
            numbered: Vec::new(),
            own_group: false,
        }
    }

    /// Adds an argument.
    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    /// Adds several arguments.
    pub fn args(mut self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        let arguments = arguments.into_iter().map(|it| it.as_ref().to_owned());
        self.arguments.extend(arguments);
        self
    }

    /// Gives the child these names and values as its whole environment, in place of the parent's.
    pub fn environment(
        mut self,
        variables: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
    ) -> Self {
        let entries = variables
            .into_iter()
            .map(|(name, value)| [name.as_ref(), value.as_ref()].join(OsStr::new("=")));
        self.environment = Some(entries.collect());
        self
    }

    /// Sets the child's working directory.
    pub fn directory(mut self, path: impl AsRef<Path>) -> Self {
        self.directory = Some(path.as_ref().into());
        self
    }

    /// Sets the child's standard input.
    pub fn stdin(mut self, source: Stdio<'a>) -> Self {
        self.standard[0] = source;
        self
    }

    /// Sets the child's standard output.
    pub fn stdout(mut self, sink: Stdio<'a>) -> Self {
        self.standard[1] = sink;
        self
    }

    /// Sets the child's standard error.
    pub fn stderr(mut self, sink: Stdio<'a>) -> Self {
        self.standard[2] = sink;
        self
    }

    /// Gives the child a copy of `fd` as its descriptor `number`.
    ///
    /// [`spawn`](Self::spawn) fails with [`Error::INVAL`] if a number is negative or is given twice,
    /// and with `EBADF` if it is beyond the limit on descriptors.
    ///
    /// ```
    /// use std::os::fd::AsFd;
    ///
    /// let (reader, writer) = coweave::pipe()?;
    /// let command = coweave::Command::new("sh").args(["-c", "echo hello >&7"]);
    /// let _child = command.fd(7, writer.as_fd()).spawn()?;
    /// assert_eq!(coweave::run(|| reader.read_line(80))?.unwrap(), b"hello");
    /// # Ok::<(), coweave::Error>(())
    /// ```
    #[cfg(unix)]
    pub fn fd(mut self, number: i32, fd: BorrowedFd<'a>) -> Self {
        self.numbered.push((number, Stdio::Fd(fd)));
        self
    }

    /// Puts the child in a process group of its own. Killing or dropping the [`Process`] then reaches
    /// the programs that it has started too.
    pub fn own_group(mut self) -> Self {
        self.own_group = true;
        self
    }

    /// Fails as [`spawn`](Self::spawn) would if the working directory cannot be entered. A missing
    /// directory and a missing program are both `ENOENT` there, and this tells which it was.
    ///
    /// ```
    /// let command = coweave::Command::new("true").directory("/no/such/folder");
    /// assert_eq!(command.spawn().unwrap_err(), command.check_directory().unwrap_err());
    /// assert_eq!(coweave::Command::new("no-such-program").directory("/").check_directory(), Ok(()));
    /// ```
    pub fn check_directory(&self) -> Result<()> {
        let directory = self.directory.as_ref().map(Path::new);
        directory.map_or(Ok(()), check_directory)
    }

    /// Starts the program, with no signal blocked or ignored. It works outside a task too.
    pub fn spawn(&self) -> Result<Process> {
        let (input, stdin) = self.standard[0].open(0)?;
        let (output, stdout) = self.standard[1].open(1)?;
        let (error, stderr) = self.standard[2].open(2)?;
        let numbered = self.numbered.iter().map(|&(number, stdio)| {
            // Whether the child will read it is not known, so it is prepared as an input.
            Ok((number, stdio.open(0)?.0))
        });
        let numbered = fallible::collect_results(numbered)?;
        let environment = self.environment.as_deref().map(c_strings).transpose()?;
        let directory = self.directory.as_ref().map(c_string).transpose()?;
        let launch = Launch {
            arguments: &c_strings(&self.arguments)?,
            environment: environment.as_deref(),
            directory: directory.as_deref(),
            redirects: Redirects::new([input, output, error], numbered)?,
            own_group: self.own_group,
        };
        let child = launch.start()?;
        #[cfg(windows)]
        for stdio in (self.standard.iter()).chain(self.numbered.iter().map(|it| &it.1)) {
            if let Stdio::Handle(handle) = *stdio {
                io::after_child_started(handle.into());
            }
        }
        Ok(Process {
            raw: RawProcess::new(child),
            stdin,
            stdout,
            stderr,
        })
    }
}
