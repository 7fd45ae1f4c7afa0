//! The kinds of thing that can be behind a stream.

use super::custom::Custom;
use super::file::OpenFile;
use super::pipe::Pipe;
use crate::sys::descriptor::Kind;
use crate::sys::file::Opened;
use crate::{Error, Result};

pub(crate) enum Backend {
    /// The only kind on which a short read proves that nothing more has come.
    Tcp,
    /// Any other stream socket.
    Socket,
    /// A pipe, terminal or device.
    Pipe(Pipe),
    /// What is always reported ready and blocks all the same, and so is left to workers.
    File(OpenFile),
    /// A user's [`Transport`](crate::Transport).
    Custom(Custom),
}

impl Backend {
    /// What suits something that `open` has just given, in non-blocking mode. See [`OpenFile::new`].
    pub(crate) fn for_opened(opened: &Opened) -> Result<Backend> {
        match opened.kind {
            Kind::Directory => Err(Error::EISDIR),
            Kind::File => Ok(Backend::File(OpenFile::new(opened.cached_size))),
            Kind::Socket => Ok(Backend::Socket),
            Kind::Fifo | Kind::Device => Pipe::for_opened(&opened.handle).map(Backend::Pipe),
        }
    }
}

impl super::RawStream {
    pub(crate) fn is_file(&self) -> bool {
        matches!(self.backend, Backend::File(_))
    }
}
