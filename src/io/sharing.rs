//! Streams whose socket, pipe or file someone else can reach: those that were adopted, and those that
//! have lent it out.
//!
//! A stream reads ahead, and keeps its source non-blocking. A child that is given the source expects
//! neither. Spawning has only the source, so each thread keeps a table in which to find the streams.

use super::backend::Backend;
use super::raw_stream::RawStream;
#[cfg(unix)]
use crate::sys::descriptor::Kind;
use crate::sys::descriptor::{self, Identity};
use crate::sys::handle::{BorrowedSource, OwnedSource, RawSource};
use crate::{Error, Result};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ptr;
use std::rc::{Rc, Weak};

/// The second part of a key is the stream's address: several streams may be on one object.
type Table = BTreeMap<(Identity, usize), Weak<RawStream>>;

thread_local! {
    static SHARED: RefCell<Table> = const { RefCell::new(Table::new()) };
}

/// A thread that is ending has no table, and starts no children.
fn with_table<T: Default>(call: impl FnOnce(&mut Table) -> T) -> T {
    (SHARED.try_with(|table| call(&mut table.borrow_mut()))).unwrap_or_default()
}

fn streams_on(identity: Identity) -> Vec<Rc<RawStream>> {
    with_table(|table| {
        let found = table.range((identity, 0)..=(identity, usize::MAX));
        found.filter_map(|(_, stream)| stream.upgrade()).collect()
    })
}

impl RawStream {
    pub(super) fn is_shared(&self) -> bool {
        self.identity.get().is_some()
    }

    /// Enters the stream in this thread's table, if it is shared.
    pub(super) fn enter_table(self: &Rc<Self>) {
        if let Some(identity) = self.identity.get() {
            let key = (identity, Rc::as_ptr(self).addr());
            with_table(|table| table.insert(key, Rc::downgrade(self)));
        }
    }

    pub(super) fn leave_table(&self) {
        if let Some(identity) = self.identity.get() {
            with_table(|table| table.remove(&(identity, ptr::from_ref(self).addr())));
        }
    }

    /// The stream's source, for a user who may do anything with it but close it.
    pub(crate) fn lend(self: &Rc<Self>) -> Result<RawSource> {
        let source = self.endpoint.raw()?;
        if let Backend::Custom(custom) = &self.backend {
            // The source is the inner stream's. We keep it open even if that has been closed.
            let _ = custom.inner.upgrade().map(|inner| inner.lend());
            return Ok(source);
        }
        if !self.is_shared() {
            // If this fails, the next loan tries again.
            let found = self.endpoint.with_source(descriptor::describe);
            self.identity.set(found.ok().map(|it| it.identity));
            self.enter_table();
        }
        match &self.backend {
            // A read stops short at the mark of urgent data, and if the user has taken that byte no
            // event says so. It also stops at each record, if the user turns on the kernel's TLS.
            Backend::Tcp => self.endpoint.registration.distrust_short_reads(),
            Backend::File(file) => file.show_position(self),
            _ => {}
        }
        Ok(source)
    }
}

fn hand_over_position(streams: &[Rc<RawStream>]) -> Result<()> {
    streams.iter().try_for_each(|stream| match &stream.backend {
        Backend::File(file) => file.hand_over(stream, true),
        _ => Ok(()),
    })
}

/// Called before a child inherits `source`: a file's position becomes the one that was read to.
pub(crate) fn before_inheriting(source: RawSource) -> Result<()> {
    if with_table(|table| table.is_empty()) {
        return Ok(());
    }
    match descriptor::describe_raw(source) {
        Err(Error::EBADF) => Ok(()), // The child inherits that it is closed.
        found => hand_over_position(&streams_on(found?.identity)),
    }
}

/// Brings the streams on `source` into line for another process, and returns them.
fn hand_over(
    source: BorrowedSource<'_>,
    identity: Identity,
    is_input: bool,
) -> Result<Vec<Rc<RawStream>>> {
    let streams = streams_on(identity);
    hand_over_position(&streams)?;
    let would_skip = |stream: &Rc<RawStream>| {
        stream.endpoint.raw() == Ok(source.raw()) && stream.has_read_ahead()
    };
    if is_input && streams.iter().any(would_skip) {
        return Err(Error::STATE);
    }
    Ok(streams)
}

/// Called before `source` is sent over a socket. It fails as [`for_child`] does for an input.
#[cfg(unix)]
pub(super) fn before_sending(source: BorrowedSource<'_>) -> Result<()> {
    hand_over(source, descriptor::describe(source)?.identity, true).map(drop)
}

/// Makes a child's copy of `source`, in blocking mode and at the position that was read to.
///
/// Fails with `STATE` if it is to be the child's input, and is the source of a stream that has read
/// ahead and cannot give the bytes back.
#[cfg(unix)]
pub(crate) fn for_child(source: BorrowedSource<'_>, is_input: bool) -> Result<OwnedSource> {
    let description = descriptor::describe(source)?;
    let streams = hand_over(source, description.identity, is_input)?;
    if description.kind != Kind::File && source.handle().is_nonblocking()? {
        if let Some(private) = source.handle().reopen() {
            private.borrowed().set_nonblocking(false)?;
            return Ok(private.into());
        }
        // The mode has to be shared. Our streams can do without it, but other users may not.
        if !streams.is_empty() {
            for stream in &streams {
                if let Backend::Pipe(pipe) = &stream.backend {
                    pipe.share_mode();
                }
            }
            source.handle().set_nonblocking(false)?;
        }
    }
    source.duplicate()
}

/// The same on Windows, where a handle is in blocking mode between a stream's calls.
#[cfg(windows)]
pub(crate) fn for_child(source: BorrowedSource<'_>, is_input: bool) -> Result<OwnedSource> {
    hand_over(source, descriptor::identify(source)?, is_input)?;
    source.duplicate()
}

/// Called once a child has started with a copy of `source`.
#[cfg(windows)]
pub(crate) fn after_child_started(source: BorrowedSource<'_>) {
    for stream in streams_on(Identity::Handle(source.raw())) {
        if let Backend::Pipe(pipe) = &stream.backend {
            pipe.share_with_child();
        }
    }
}
