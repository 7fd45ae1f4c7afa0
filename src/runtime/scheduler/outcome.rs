//! What a loop returns: its main task's result, unless the loop itself has failed.

use crate::runtime::task::Task;
use crate::{Error, Result, report_error};
use std::cell::Cell;

/// The number of no task.
const NO_TASK: u64 = 0;

#[derive(Default)]
pub(in crate::runtime) struct Outcome {
    /// The main task's number, until it ends.
    main: Cell<u64>,
    main_result: Cell<i32>,
    /// What first made the loop cancel everything, and what last did.
    failure: Cell<Option<Error>>,
    last_failure: Cell<Option<Error>>,
    is_stuck: Cell<bool>,
}

impl Outcome {
    /// Takes the main task's number, or the reason why it could not be spawned.
    pub(super) fn set_main(&self, main: Result<u64>) {
        match main {
            Ok(id) => self.main.set(id),
            Err(error) => self.main_result.set(error.code()),
        }
    }

    pub(super) fn has_main(&self) -> bool {
        self.main.get() != NO_TASK
    }

    /// Keeps the result of a task that has ended, if it is the main one. Returns whether it is.
    #[inline]
    pub(in crate::runtime) fn take_if_main(&self, task: &Task) -> bool {
        let is_main = task.id == self.main.get();
        if is_main {
            self.main.set(NO_TASK);
            self.main_result.set(task.result.get());
        }
        is_main
    }

    /// Notes a failure of the loop itself, and reports it unless it only repeats the last.
    pub(super) fn fail(&self, error: Error, message: &dyn Fn() -> String) {
        self.failure.set(self.failure.get().or(Some(error)));
        if self.last_failure.replace(Some(error)) != Some(error) {
            report_error(error, &message());
        }
    }

    pub(super) fn note_stuck(&self) {
        self.is_stuck.set(true);
    }

    /// Whether a deadlock has outlasted the cancelling of every scope.
    pub(in crate::runtime) fn is_stuck(&self) -> bool {
        self.is_stuck.get()
    }

    pub(super) fn result(&self) -> i32 {
        let Some(failure) = self.failure.get() else {
            return self.main_result.get();
        };
        if let Some(own) = Error::from_code(self.main_result.get()) {
            own.report_superseded("the main task", failure);
        }
        failure.code()
    }
}
