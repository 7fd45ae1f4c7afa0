//! `cw.resource_pool`: a fixed list of Lua values that tasks borrow. The core's pool holds their
//! positions in the list, cast to pointers.

use super::lock::{self, Lock};
use crate::frame::{Frame, Function, Push};
use crate::handle::{Handle, Handles};
use crate::state::{Anchor, Charge, Error, Result};
use crate::sys::{self, Owned};
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{c_int, c_void};
use std::ptr::{null_mut, without_provenance_mut};
use std::rc::Rc;

pub(super) const FUNCTIONS: &[Function] = &[Function::new("resource_pool", resource_pool)];

struct Pool {
    raw: Owned<sys::cw_resource_pool>,
    /// Emptied by closing, since a resource may refer back to its pool.
    resources: RefCell<Vec<Rc<Anchor>>>,
    index: RefCell<Index>,
    /// For the index, which has a copy of each string.
    _memory: Charge,
    /// By position, for the copies of replacements.
    replacements: RefCell<BTreeMap<usize, Charge>>,
}

/// A value as `rawequal` sees it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Identity {
    Boolean(bool),
    Integer(i64),
    Float(u64),
    String(Vec<u8>),
    Object(c_int, *const c_void),
}

impl Identity {
    fn of(frame: &Frame, index: c_int) -> Identity {
        if let Some(integer) = frame.to_integer(index) {
            return Identity::Integer(integer);
        }
        match (frame.type_of(index), frame.to_number(index)) {
            (_, Some(float))
                if float.fract() == 0.0 && (-TWO_TO_63..TWO_TO_63).contains(&float) =>
            {
                Identity::Integer(float as i64)
            }
            (_, Some(float)) => Identity::Float(float.to_bits()),
            (sys::LUA_TBOOLEAN, _) => Identity::Boolean(frame.is_true(index)),
            (sys::LUA_TSTRING, _) => Identity::String(frame.copy_string(index).unwrap_or_default()),
            (kind, _) => Identity::Object(kind, frame.address(index)),
        }
    }
}

/// About what the pool keeps for each resource.
const ENTRY_SIZE: usize = 128;

const TWO_TO_63: f64 = -(i64::MIN as f64);

/// Finds, without a search, a position at which a task holds a given value. Equal values may stand
/// at several positions, of which the task holds only some.
#[derive(Default)]
struct Index {
    /// A number for each distinct value, and at how many positions it stands.
    numbers: BTreeMap<Identity, (u64, usize)>,
    last_number: u64,
    /// By position: the value's number, and the task that took it last.
    positions: Vec<(u64, u64)>,
    /// The task, the value's number and the position of each loan. One that ended with its task
    /// stays until the position is lent again.
    loans: BTreeSet<(u64, u64, usize)>,
}

impl Index {
    /// Counts one more position for `value`, and returns its number.
    fn count(&mut self, value: Identity) -> u64 {
        self.last_number += 1;
        let (number, count) = self.numbers.entry(value).or_insert((self.last_number, 0));
        *count += 1;
        *number
    }

    fn add(&mut self, value: Identity) {
        let number = self.count(value);
        self.positions.push((number, 0));
    }

    /// Ends the loan at `position`, where `new`, if anything, takes the place of `old`.
    fn replace(&mut self, position: usize, old: &Identity, new: Option<Identity>) {
        self.end_loan(position);
        match self.numbers.get_mut(old) {
            Some((_, count)) if *count > 1 => *count -= 1,
            _ => _ = self.numbers.remove(old),
        }
        if let Some(new) = new {
            self.positions[position].0 = self.count(new);
        }
    }

    fn lend(&mut self, position: usize, task: u64) {
        self.end_loan(position);
        if let Some((number, holder)) = self.positions.get_mut(position) {
            *holder = task;
            self.loans.insert((task, *number, position));
        }
    }

    fn end_loan(&mut self, position: usize) {
        if let Some(&(number, holder)) = self.positions.get(position) {
            self.loans.remove(&(holder, number, position));
        }
    }

    fn find(&self, value: &Identity, task: u64) -> Option<usize> {
        let &(number, _) = self.numbers.get(value)?;
        let mut loans = self
            .loans
            .range((task, number, 0)..=(task, number, usize::MAX));
        loans.next().map(|&(_, _, position)| position)
    }
}

impl Handle for Pool {
    const NAME: &'static str = "resource pool";
    const METHODS: &'static [Function] = &[
        Function::new("acquire", |frame| lock::acquire::<Pool>(frame, true)),
        Function::new("discard", discard),
        Function::new("release", release),
        Function::new("try_acquire", |frame| lock::acquire::<Pool>(frame, false)),
        Function::new("with", lock::with::<Pool>),
    ];

    fn close(&self) {
        self.raw.close();
        self.resources.take();
        self.index.take();
    }

    fn is_closed(&self) -> bool {
        self.raw.is_closed()
    }
}

/// `None` once the pool is closed.
struct Resource(Option<Rc<Anchor>>);

impl Push for Resource {
    fn push(self, frame: &Frame) -> Result<()> {
        self.0
            .ok_or(Error::Failed(sys::CW_ECLOSED, None))?
            .as_ref()
            .push(frame)
    }
}

impl Lock for Pool {
    type Token = usize;

    fn acquire(&self, may_wait: bool, position: &mut usize) -> c_int {
        let acquire = if may_wait {
            sys::cw_resource_pool_acquire
        } else {
            sys::cw_resource_pool_try_acquire
        };
        let mut resource = null_mut();
        // SAFETY: the pool is open, and `resource` outlives the wait.
        let status = self.raw.with(|raw| unsafe { acquire(raw, &mut resource) });
        *position = resource.addr();
        if status == 0 {
            self.index.borrow_mut().lend(*position, sys::task_id());
        }
        status
    }

    fn release(&self, position: usize) -> c_int {
        let resource = without_provenance_mut(position);
        // SAFETY: the pool is open, and only compares the pointer.
        let status = self
            .raw
            .with(|raw| unsafe { sys::cw_resource_pool_release(raw, resource) });
        if status == 0 {
            self.index.borrow_mut().end_loan(position);
        }
        status
    }

    fn item(&self, position: usize) -> impl Push {
        Resource(self.resources.borrow().get(position).cloned())
    }
}

fn resource_pool(frame: &Frame) -> Result<c_int> {
    let mut index = Index::default();
    let mut size = 0;
    let resources = frame.list(1, |item| {
        let entry = ENTRY_SIZE + frame.string_length(item);
        frame.charge(entry)?;
        size += entry;
        index.add(Identity::of(frame, item));
        frame.anchor(item).map(Rc::new)
    })?;
    if resources.is_empty() {
        return Err(frame.bad_argument(1, "at least one resource expected"));
    }
    let positions: Vec<*mut c_void> = (0..resources.len()).map(without_provenance_mut).collect();
    // SAFETY: `cw_resource_pool_destroy` frees any pool.
    let raw = unsafe { Owned::new(sys::cw_resource_pool_destroy) };
    // SAFETY: `out` is valid for writing, and the core copies the array.
    frame.check_or_raise(unsafe {
        sys::cw_resource_pool_create(raw.out(), positions.as_ptr(), positions.len())
    })?;
    frame.return_handle(Pool {
        raw,
        resources: RefCell::new(resources),
        index: RefCell::new(index),
        _memory: frame.hold(size)?,
        replacements: RefCell::default(),
    })
}

const NOT_HELD: &str = "this task does not hold that resource";

fn discard(frame: &Frame) -> Result<c_int> {
    let pool = frame.handle::<Pool>(1)?;
    let value = Identity::of(frame, frame.required(2)?);
    let charge = frame.hold(frame.string_length(3))?;
    let replacement = frame.optional(3, |frame, at| {
        Ok((Identity::of(frame, at), frame.anchor(at)?))
    })?;
    let position = pool.index.borrow().find(&value, sys::task_id());
    let position = position.ok_or_else(|| frame.bad_argument(2, NOT_HELD))?;
    let resource = without_provenance_mut(position);
    // SAFETY: the pool is open, and only compares the pointer.
    let status = pool.raw.with(|raw| unsafe {
        match replacement {
            Some(_) => sys::cw_resource_pool_release(raw, resource),
            None => sys::cw_resource_pool_discard(raw, resource, null_mut()),
        }
    });
    if status != 0 {
        return Err(frame.bad_argument(2, NOT_HELD));
    }
    pool.replacements.borrow_mut().insert(position, charge);
    let (identity, anchor) = replacement.unzip();
    pool.index.borrow_mut().replace(position, &value, identity);
    let anchor = anchor.unwrap_or_else(|| Anchor::nil(&frame.state().registry));
    pool.resources.borrow_mut()[position] = Rc::new(anchor);
    frame.push_results(true)
}

fn release(frame: &Frame) -> Result<c_int> {
    let pool = frame.handle::<Pool>(1)?;
    let value = Identity::of(frame, frame.required(2)?);
    let position = pool.index.borrow().find(&value, sys::task_id());
    match position.map(|position| pool.release(position)) {
        Some(0) => frame.push_results(true),
        _ => Err(frame.bad_argument(2, NOT_HELD)),
    }
}
