//! Starting a program, and learning of its end.

use super::handle::{BorrowedSource, OwnedHandle, OwnedSource, RawSource};
use super::os::process as os;
use super::{check, descriptor, fork, signal, uninterrupted};
use crate::fallible;
use crate::{Error, Result};
#[cfg(not(target_os = "linux"))]
use libc::posix_spawn;
#[cfg(target_os = "linux")]
use libc::posix_spawnp as posix_spawn;
use std::ffi::{CStr, CString, c_char, c_int};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::{fs, mem, ptr};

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
    To(OwnedSource),
}

impl Redirect {
    pub(crate) fn to(source: impl Into<OwnedSource>) -> Result<Redirect> {
        // A standard number could be overwritten in the child before it had been copied.
        descriptor::above_standard(source.into()).map(Redirect::To)
    }

    pub(crate) fn to_null_device() -> Result<Redirect> {
        Redirect::to(descriptor::open(c"/dev/null", libc::O_RDWR, 0)?)
    }
}

/// All of a child's descriptors that are not simply inherited, in an order in which they can be set up.
pub(crate) struct Redirects(Vec<(c_int, Redirect)>);

impl Redirects {
    /// Each of `all` follows the number that it is to have. One may stand in for a standard
    /// stream that is inherited.
    pub(crate) fn new(
        standard: [Redirect; 3],
        mut all: Vec<(c_int, Redirect)>,
    ) -> Result<Redirects> {
        all.extend(
            (0..)
                .zip(standard)
                .filter(|it| !matches!(it.1, Redirect::Inherit)),
        );
        all.sort_unstable_by_key(|it| it.0);
        let numbers = fallible::collect(all.iter().map(|it| it.0))?;
        if numbers.first().is_some_and(|&it| it < 0) || numbers.windows(2).any(|it| it[0] == it[1])
        {
            return Err(Error::INVAL);
        }
        // A source that has one of those numbers here could be overwritten in the child before it had
        // been copied. The numbers that it leaves stay taken meanwhile, so that no copy gets them.
        let mut left = Vec::new();
        for (_, redirect) in &mut all {
            while let Redirect::To(source) = redirect
                && numbers.binary_search(&source.as_fd().as_raw_fd()).is_ok()
            {
                let copy = source.borrowed().duplicate()?;
                left.push(mem::replace(source, copy));
            }
        }
        Ok(Redirects(all))
    }
}

/// Fails as a launch would if `path` cannot be a working directory.
pub(crate) fn check_directory(path: &Path) -> Result<()> {
    fs::metadata(path)?;
    // To look inside takes the same kind of file and the same permission as to enter.
    fs::metadata(path.join("."))?;
    Ok(())
}

/// What to start, and how.
pub(crate) struct Launch<'a> {
    /// Not empty.
    pub(crate) arguments: &'a [CString],
    pub(crate) environment: Option<&'a [CString]>,
    pub(crate) directory: Option<&'a CStr>,
    pub(crate) redirects: Redirects,
    pub(crate) own_group: bool,
}

fn pointers(strings: &[CString]) -> Result<Vec<*mut c_char>> {
    let pointers = strings.iter().map(|string| string.as_ptr().cast_mut());
    fallible::collect(pointers.chain([ptr::null_mut()]))
}

fn succeeds(errno: c_int) -> Result<()> {
    match errno {
        0 => Ok(()),
        _ => Err(Error::from_errno(errno)),
    }
}

impl Launch<'_> {
    /// Unlike `fork`, this copies no page tables, however many stacks there are.
    /// The child starts with no signal blocked or ignored.
    pub(crate) fn start(&self) -> Result<Child> {
        let arguments = pointers(self.arguments)?;
        let environment = self.environment.map(pointers).transpose()?;
        // SAFETY: both records are initialised before use and destroyed after it, and the lists end
        // in NULL and outlive the call. Whoever changes `environ` must exclude its readers.
        unsafe {
            let (mut actions, mut attributes, mut pid) = (mem::zeroed(), mem::zeroed(), 0);
            succeeds(libc::posix_spawn_file_actions_init(&mut actions))?;
            let started = succeeds(libc::posix_spawnattr_init(&mut attributes)).and_then(|()| {
                let started = self.describe(&mut actions, &mut attributes).and_then(|()| {
                    let mut spawn = |program: &CStr| {
                        succeeds(posix_spawn(
                            &mut pid,
                            program.as_ptr(),
                            &actions,
                            &attributes,
                            arguments.as_ptr(),
                            environment.as_ref().map_or(os::environ(), Vec::as_ptr),
                        ))
                    };
                    #[cfg(target_os = "linux")]
                    return spawn(&self.arguments[0]);
                    #[cfg(not(target_os = "linux"))]
                    os::search(&self.arguments[0], self.directory, &mut spawn)
                });
                libc::posix_spawnattr_destroy(&mut attributes);
                started
            });
            libc::posix_spawn_file_actions_destroy(&mut actions);
            started.map(|()| Child::new(pid, self.own_group))
        }
    }

    /// # Safety
    /// Both records are initialised.
    unsafe fn describe(
        &self,
        actions: &mut libc::posix_spawn_file_actions_t,
        attributes: &mut libc::posix_spawnattr_t,
    ) -> Result<()> {
        let mut flags = libc::POSIX_SPAWN_SETSIGMASK | libc::POSIX_SPAWN_SETSIGDEF;
        if self.own_group {
            flags |= libc::POSIX_SPAWN_SETPGROUP;
        }
        // SAFETY: by the contract; a zeroed set is valid and empty, and the calls copy what they get.
        unsafe {
            for &(target, ref redirect) in &self.redirects.0 {
                let fd = match redirect {
                    Redirect::Inherit => continue,
                    Redirect::ToOutput => libc::STDOUT_FILENO,
                    Redirect::To(source) => source.as_fd().as_raw_fd(),
                };
                succeeds(libc::posix_spawn_file_actions_adddup2(actions, fd, target))?;
            }
            if let Some(path) = self.directory.map(CStr::as_ptr) {
                succeeds(libc::posix_spawn_file_actions_addchdir_np(actions, path))?;
            }
            let [none, mut all] = mem::zeroed::<[libc::sigset_t; 2]>();
            libc::sigfillset(&mut all);
            succeeds(libc::posix_spawnattr_setsigmask(attributes, &none))?;
            succeeds(libc::posix_spawnattr_setsigdefault(attributes, &all))?;
            succeeds(libc::posix_spawnattr_setflags(attributes, flags as _))
        }
    }
}

/// A child's id. It may become another process's once the child has been reaped.
#[derive(Clone, Copy)]
pub(crate) struct Child {
    pid: libc::pid_t,
    pub(crate) own_group: bool,
    /// Tells its parent from a forked copy of that, whose child it is not.
    generation: u32,
}

impl Child {
    fn new(pid: libc::pid_t, own_group: bool) -> Child {
        fork::watch();
        Child {
            pid,
            own_group,
            generation: fork::generation(),
        }
    }

    pub(crate) fn id(self) -> u32 {
        self.pid as u32
    }

    /// Whether this process started it, and not one that this was forked from.
    pub(crate) fn is_own(self) -> bool {
        self.generation == fork::generation()
    }

    /// A source that becomes readable when the child ends, if the system has one to give.
    pub(crate) fn open_exit_source(self) -> Option<OwnedHandle> {
        os::exit_descriptor(self.pid).map(OwnedHandle::from)
    }

    /// Makes sure that the status is there if the exit source is readable.
    pub(crate) fn finish_exit(self, source: BorrowedSource<'_>) {
        os::finish_exit(source.into(), self.pid);
    }

    /// Its status, if it has ended. Unless it is reaped, the id stays this child's.
    pub(crate) fn try_wait(self, reap: bool) -> Result<Option<ExitStatus>> {
        if !self.is_own() {
            return Err(Error::ECHILD);
        }
        let keep = if reap { 0 } else { libc::WNOWAIT };
        Ok(status(self.pid, libc::WNOHANG | keep)?.map(ExitStatus::from_raw))
    }

    /// Starts a thread that sleeps until the child ends, and reaps it. Unlike a task, it outlasts the loop.
    pub(crate) fn reap_later(self) -> Result<()> {
        // It fails only if the host has reaped it first.
        let reap = move || while uninterrupted(|| status(self.pid, 0)) == Ok(None) {};
        super::thread::spawn("coweave-reaper".into(), Box::new(reap)).map(drop)
    }

    /// The signal that gave it this status, if any did.
    #[cfg(feature = "capi")]
    pub(crate) fn ending_signal(self, status: ExitStatus) -> Option<c_int> {
        status.signal()
    }

    /// Whether [`signal`](Self::signal) takes this number.
    pub(crate) fn is_signal(number: c_int) -> bool {
        (0..=signal::last()).contains(&number)
    }

    /// Signals the child, or its group if it has its own.
    pub(crate) fn signal(self, number: c_int) -> Result<()> {
        let target = if self.own_group { -self.pid } else { self.pid };
        // SAFETY: the call takes no pointer.
        let sent = check(unsafe { libc::kill(target, number) });
        #[cfg(not(target_os = "linux"))]
        let sent = sent.or_else(|error| os::excuse_signal(self.pid, error));
        sent.map(drop)
    }

    /// Like [`signal`](Self::signal), with one that cannot be caught.
    pub(crate) fn kill(self) -> Result<()> {
        self.signal(libc::SIGKILL)
    }
}

/// The child's status in `waitpid`'s form, if it has ended. `flags` are `WNOHANG` and `WNOWAIT`.
pub(super) fn status(pid: libc::pid_t, flags: c_int) -> Result<Option<c_int>> {
    const CORE_DUMPED: c_int = 0x80;
    // SAFETY: a zeroed record is valid, and these are the fields that `waitid` fills in.
    unsafe {
        let mut info = mem::zeroed::<libc::siginfo_t>();
        let flags = flags | libc::WEXITED;
        check(libc::waitid(libc::P_PID, pid as _, &mut info, flags))?;
        Ok(match info.si_code {
            libc::CLD_EXITED => Some((info.si_status() & 0xff) << 8),
            libc::CLD_DUMPED => Some(info.si_status() | CORE_DUMPED),
            libc::CLD_KILLED => Some(info.si_status()),
            // Nothing was reported, or a stop: macOS reports one unasked.
            _ => None,
        })
    }
}
