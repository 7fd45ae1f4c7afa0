//! The rule for failures, which plain and parallel groups share.

use crate::Error;
use crate::runtime::Task;

/// What the rule needs of a group. Rust's group block, in `api::group`, is written on it too.
pub(crate) trait GroupRules {
    fn is_cancelled(&self) -> bool;

    fn has_failed(&self) -> bool;

    /// Makes `error` the group's failure and cancels it, unless it is isolated or has one. Returns
    /// whether it did.
    fn fail_first(&self, error: Error) -> bool;

    /// Tells the opener's error hook that `task` has failed, as `description` says.
    fn report_task(&self, error: Error, task: &str, description: &str);

    /// To obey a cancellation is no failure.
    fn is_obeying(&self, error: Error) -> bool {
        error == Error::CANCELED && self.is_cancelled()
    }

    /// The first failure is the group's. Any other can reach no caller, and goes to the error hook.
    #[cold]
    fn task_failed(&self, task: &Task, error: Error) {
        if !self.is_obeying(error) && !self.fail_first(error) {
            self.report_task(error, &task.label(), &task.describe(error));
        }
    }
}
