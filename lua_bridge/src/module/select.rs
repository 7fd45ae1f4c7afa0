//! `cw.select`: waiting for the first of several channels, timers, streams and so on.

use super::channel::Channel;
use super::descriptor::Descriptor;
use super::future::Future;
use super::outcome::Outcome;
use super::shared_channel::SharedChannel;
use super::simple_handle::SimpleHandle;
use super::stream::Stream;
use super::tcp::Listener;
use super::{descriptor, task};
use crate::call::{Wait, with_descriptors};
use crate::frame::{Frame, Function, Nil};
use crate::handle::Handles;
use crate::state::error::explain;
use crate::state::{Anchor, Error, Result};
use crate::sys;
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::rc::Rc;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("select", |frame| select(frame, true)),
    Function::new("try_select", |frame| select(frame, false)),
];

enum Case {
    None,
    Send(Rc<Channel>, Anchor),
    /// With the value, once it has won.
    Recv(Rc<Channel>, Option<Anchor>),
    SendBytes(Rc<SharedChannel>, Vec<u8>),
    RecvBytes(Rc<SharedChannel>, Vec<u8>),
    Outcome(Rc<Outcome>),
    /// With the events that are wanted, and once it has won, those that are ready.
    Fd(c_int, u32),
    Sleep(i64),
    Tick(Rc<SimpleHandle<sys::cw_ticker>>, sys::cw_tick_case),
    Signal(Rc<SimpleHandle<sys::cw_signals>>, sys::cw_signal_case),
    /// With the kind of case: readable or writable.
    Stream(Rc<Stream>, c_int),
    /// A listener that is to have a connection queued.
    Backlog(Rc<Listener>),
    /// With the connection, once it has won.
    Accept(Rc<Listener>, sys::cw_accept_case, Rc<Stream>),
    /// An accept for which the host's quota has no room. It is ready at once, with that failure.
    Refused(i64),
}

fn address<T>(item: &mut T) -> *mut c_void {
    std::ptr::from_mut(item).cast()
}

impl Case {
    fn parse(frame: &Frame, case: c_int) -> Result<Case> {
        if frame.type_of(case) == sys::LUA_TBOOLEAN && !frame.is_true(case) {
            return Ok(Case::None);
        }
        // The field that names the case, if it is there. Only its `companions` may stand beside it.
        let field = |name, companions: &[&str]| -> Result<Option<c_int>> {
            frame.optional(frame.get(case, name)?, |frame, subject| {
                frame
                    .options(case, &[&[name], companions].concat())
                    .and(Ok(subject))
            })
        };
        if let Some(subject) = field("recv", &[])? {
            if frame.is_handle::<SharedChannel>(subject)? {
                let channel = frame.handle::<SharedChannel>(subject)?;
                return channel
                    .buffer(frame)
                    .map(|item| Case::RecvBytes(channel, item));
            }
            Ok(Case::Recv(frame.handle(subject)?, None))
        } else if let Some(subject) = field("send", &["value"])? {
            let value = frame.get(case, "value")?;
            if frame.is_handle::<SharedChannel>(subject)? {
                let channel = frame.handle::<SharedChannel>(subject)?;
                return channel
                    .item(frame, value)
                    .map(|item| Case::SendBytes(channel, item));
            }
            Ok(Case::Send(frame.handle(subject)?, frame.anchor(value)?))
        } else if let Some(subject) = field("future", &[])? {
            Ok(Case::Outcome(frame.handle::<Future>(subject)?.0.clone()))
        } else if let Some(subject) = field("task", &[])? {
            task::joinable(frame, subject).map(Case::Outcome)
        } else if field("fd", &["events"])?.is_some() {
            descriptor::entry(frame, case).map(|entry| Case::Fd(entry.fd, entry.events))
        } else if let Some(subject) = field("sleep", &[])? {
            frame.duration(subject).map(Case::Sleep)
        } else if let Some(subject) = field("tick", &[])? {
            let (ticker, ticks) = (null_mut(), 0);
            Ok(Case::Tick(
                frame.handle(subject)?,
                sys::cw_tick_case { ticker, ticks },
            ))
        } else if let Some(subject) = field("signal", &[])? {
            let (signals, number) = (null_mut(), 0);
            Ok(Case::Signal(
                frame.handle(subject)?,
                sys::cw_signal_case {
                    set: signals,
                    number,
                },
            ))
        } else if let Some(subject) = field("readable", &[])? {
            if frame.is_handle::<Listener>(subject)? {
                return frame.handle(subject).map(Case::Backlog);
            }
            Ok(Case::Stream(frame.handle(subject)?, sys::CW_CASE_READABLE))
        } else if let Some(subject) = field("writable", &[])? {
            Ok(Case::Stream(frame.handle(subject)?, sys::CW_CASE_WRITABLE))
        } else if let Some(subject) = field("accept", &[])? {
            let arguments = sys::cw_accept_case {
                listener: null_mut(),
                shared: null_mut(),
                stream: null_mut(),
            };
            Ok(Case::Accept(
                frame.handle(subject)?,
                arguments,
                Rc::new(Stream::new()),
            ))
        } else {
            let fault = "each case must be false, or a table with recv, send, future, task or fd, \
                         or with sleep, tick, signal, readable, writable or accept";
            Err(frame.bad_argument(1, fault))
        }
    }

    /// The core's form of it. `word` carries a slot, or a descriptor's events.
    fn prepare(&mut self, word: &mut c_int) -> sys::cw_case {
        if let Case::Send(_, value) = self {
            *word = value.slot();
        }
        let word = address(word);
        let case = |kind: c_int, chan, item| sys::cw_case {
            kind: kind as u32,
            chan,
            item,
            future: null_mut(),
            fd: -1,
            events: 0,
        };
        match self {
            Case::None => case(sys::CW_CASE_NONE, null_mut(), word),
            Case::Send(channel, _) => case(sys::CW_CASE_SEND, channel.raw.get(), word),
            Case::Recv(channel, _) => case(sys::CW_CASE_RECV, channel.raw.get(), word),
            Case::SendBytes(channel, item) => case(
                sys::CW_CASE_SEND,
                channel.raw.get(),
                item.as_mut_ptr().cast(),
            ),
            Case::RecvBytes(channel, item) => case(
                sys::CW_CASE_RECV,
                channel.raw.get(),
                item.as_mut_ptr().cast(),
            ),
            Case::Outcome(outcome) => case(sys::CW_CASE_RECV, outcome.latch.get(), word),
            &mut Case::Fd(fd, events) => sys::cw_case {
                fd,
                events,
                ..case(sys::CW_CASE_FD, null_mut(), word)
            },
            Case::Sleep(duration) | Case::Refused(duration) => {
                case(sys::CW_CASE_SLEEP, null_mut(), address(duration))
            }
            Case::Tick(ticker, arguments) => {
                arguments.ticker = ticker.0.get();
                case(sys::CW_CASE_TICK, null_mut(), address(arguments))
            }
            Case::Signal(signals, arguments) => {
                arguments.set = signals.0.get();
                case(sys::CW_CASE_SIGNAL, null_mut(), address(arguments))
            }
            Case::Stream(stream, kind) => case(*kind, null_mut(), stream.raw.get().cast()),
            Case::Backlog(listener) => sys::cw_case {
                fd: listener.fd(),
                events: sys::CW_READ as u32,
                ..case(sys::CW_CASE_FD, null_mut(), word)
            },
            Case::Accept(listener, arguments, _) => {
                arguments.listener = listener.0.get();
                case(sys::CW_CASE_ACCEPT, null_mut(), address(arguments))
            }
        }
    }

    /// Takes note that the case took effect, so that each value has one owner.
    fn succeed(&mut self, frame: &Frame, word: c_int) {
        match self {
            Case::Send(_, value) => _ = value.take_slot(),
            Case::Recv(_, value) => {
                // SAFETY: the sender gave the slot up.
                *value = Some(unsafe { Anchor::from_slot(&frame.state().registry, word) })
            }
            Case::Fd(_, events) => *events = word as u32,
            // SAFETY: the pointer is valid for writing, and the core gave the stream up.
            Case::Accept(_, arguments, stream) => unsafe { *stream.raw.out() = arguments.stream },
            _ => {}
        }
    }

    /// Returns what the case's own call would.
    fn push_results(&self, frame: &Frame, status: c_int) -> Result<c_int> {
        if let Case::Outcome(outcome) = self {
            return outcome.push_results(frame);
        }
        frame.check(status)?;
        match self {
            Case::Recv(_, value) => frame.push_results(value.as_ref()),
            Case::RecvBytes(_, item) => frame.push_results(&item[..]),
            Case::Fd(_, events) => frame.push_results(descriptor::sides_name(*events)),
            Case::Tick(_, arguments) => frame.push_results(arguments.ticks as i64),
            Case::Signal(_, arguments) => frame.push_results(i64::from(arguments.number)),
            Case::Refused(_) => frame.check(-sys::os::EMFILE).and(Ok(0)),
            Case::Accept(.., stream) => frame.push_handle::<Stream>(stream.clone()).and(Ok(1)),
            _ => frame.push_results(true),
        }
    }
}

/// Lets one case take effect. Returns its position and its status.
fn choose(frame: &Frame, cases: &mut [Case], flags: u32, may_wait: bool) -> Result<(usize, c_int)> {
    let mut winner = None;
    let attempt = || {
        let mut words = vec![0; cases.len()];
        let raw: Vec<_> = cases
            .iter_mut()
            .zip(&mut words)
            .map(|(case, word)| case.prepare(word))
            .collect();
        let select = if may_wait {
            sys::cw_select
        } else {
            sys::cw_try_select
        };
        let mut index = raw.len();
        // SAFETY: each channel is alive, and each item has its channel's size and outlives the wait.
        let status = unsafe { select(raw.as_ptr(), raw.len(), flags, &mut index) };
        let Some(case) = cases.get_mut(index) else {
            return status;
        };
        if status == 0 {
            case.succeed(frame, words[index]);
        }
        winner = Some((index, status));
        0
    };
    frame.wait_if(may_wait, attempt)?;
    Ok(winner.expect("a select that succeeds has a winner"))
}

/// Like [`choose`], for cases of which some make a descriptor.
fn choose_with_accept(
    frame: &Frame,
    cases: &mut [Case],
    flags: u32,
    may_wait: bool,
) -> Result<(usize, c_int)> {
    match with_descriptors(frame, || choose(frame, cases, flags, may_wait)) {
        Err(Error::Failed(code, _)) if code == -sys::os::EMFILE => {
            for case in cases.iter_mut().filter(|it| matches!(it, Case::Accept(..))) {
                *case = Case::Refused(0);
            }
            choose(frame, cases, flags, may_wait)
        }
        chosen => chosen,
    }
}

fn select(frame: &Frame, may_wait: bool) -> Result<c_int> {
    let mut cases = frame.list(1, |case| Case::parse(frame, case))?;
    frame.optional(2, |frame, options| frame.options(options, &["in_order"]))?;
    let in_order = frame.field(2, "in_order", |frame, flag| frame.boolean(flag))? == Some(true);
    let flags = if in_order { sys::CW_IN_ORDER as u32 } else { 0 };
    let (index, status) = match cases.iter().any(|case| matches!(case, Case::Accept(..))) {
        true => choose_with_accept(frame, &mut cases, flags, may_wait),
        false => choose(frame, &mut cases, flags, may_wait),
    }?;
    let position = index as i64 + 1;
    match cases[index].push_results(frame, status) {
        Err(Error::Failed(code, subject)) => {
            let failure = (Nil, &*explain(code, subject.as_deref()), -i64::from(code));
            frame.push_results((position, failure))
        }
        count => frame.prepend_result(position, count?),
    }
}
