//! What the Rust face of job graphs adds to the C one: borrows, drops, panics and values.

use coweave::{Dependency, Error, GroupOptions, LoopPool, Options, Result, loop_index, promise};
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, OnceLock};

#[test]
fn tasks_borrow_the_results_of_those_that_they_depend_on() -> Result<()> {
    let (pool, numbers) = (LoopPool::new(3)?, &[const { OnceLock::new() }; 50]);
    coweave::run(|| {
        pool.group(|group| {
            let mut ends: Vec<Dependency> = Vec::new();
            for (index, number) in numbers.iter().enumerate() {
                let before = index.saturating_sub(2)..index;
                let inputs = &numbers[before.clone()];
                let end = group.spawn_after(&ends[before], move || {
                    let sum: u64 = inputs.iter().map(|it| it.get().unwrap()).sum();
                    number.set(sum.max(1)).map_err(|_| Error::STATE)
                })?;
                ends.push(end);
            }
            Ok(())
        })
    })?;
    assert_eq!(numbers[49].get(), Some(&12_586_269_025));
    Ok(())
}

#[test]
fn a_task_takes_the_value_that_it_waited_for_on_the_loop_that_it_names() -> Result<()> {
    let (pool, (promise, future), got) = (LoopPool::new(2)?, promise(), &OnceLock::new());
    coweave::run(|| {
        pool.group(|group| {
            group.spawn_after_with([&future.dependency()], Some(1), Options::new(), move || {
                got.set((future.try_wait()?, loop_index())).unwrap();
                Ok(())
            })?;
            promise.complete(String::from("value"));
            Ok(())
        })
    })?;
    assert_eq!(got.get(), Some(&("value".into(), Some(1))));
    Ok(())
}

/// A body that must not run, and that holds a count of `token` until it is dropped.
fn never<E>(token: &Arc<()>) -> impl FnOnce() -> Result<(), E> + use<E> {
    let token = Arc::clone(token);
    move || unreachable!("{token:?}")
}

#[test]
fn a_dropped_promise_fails_the_group_and_the_body_is_dropped() -> Result<()> {
    let (pool, (promise, future), token) = (LoopPool::new(2)?, promise::<u8>(), Arc::new(()));
    let joined = coweave::run(|| {
        pool.group(|group| {
            group.spawn_after([&future.dependency()], never(&token))?;
            drop(promise);
            Ok(())
        })
    });
    assert_eq!((joined, Arc::strong_count(&token)), (Err(Error::CLOSED), 1));
    Ok(())
}

#[test]
fn a_panic_comes_out_of_the_block_and_what_depends_on_it_is_dropped() -> Result<()> {
    let (pool, token) = (LoopPool::new(2)?, Arc::new(()));
    let block = || {
        pool.group(|group| {
            let first = group.spawn_after([], || panic::resume_unwind(Box::new(7)))?;
            group.spawn_after([&first], never(&token)).map(drop)
        })
    };
    let payload = panic::catch_unwind(AssertUnwindSafe(|| coweave::run(block))).unwrap_err();
    assert_eq!(
        (payload.downcast_ref(), Arc::strong_count(&token)),
        (Some(&7), 1)
    );
    Ok(())
}

#[test]
fn an_error_of_the_users_own_type_stops_its_dependents_even_in_an_isolated_group() -> Result<()> {
    let (pool, token) = (LoopPool::new(2)?, Arc::new(()));
    let (sender, reports) = std::sync::mpsc::channel();
    coweave::set_error_hook(move |_, message| sender.send(message.to_owned()).unwrap());
    coweave::run(|| {
        let ended = GroupOptions::new()
            .isolate()
            .try_run_parallel(&pool, |group| {
                let first = group.spawn_after([], || Err(std::io::Error::other("no input")))?;
                group.spawn_after([&first], never(&token)).map(drop)
            });
        assert!(ended.is_ok());
        Ok(())
    })?;
    let reports: Vec<_> = reports.try_iter().collect();
    assert!(reports[0].contains("no input"), "{reports:?}");
    assert!(
        reports[1].starts_with("the dependency of a task"),
        "{reports:?}"
    );
    assert_eq!((reports.len(), Arc::strong_count(&token)), (2, 1));
    Ok(())
}
