//! The Rust API's hot paths.

use coweave::{Channel, Coroutine, Result, Step, group, pause};
use criterion::{Bencher, Criterion};
use std::hint::black_box;
use std::time::{Duration, Instant};

/// Times `body`, which does the given number of operations in a task.
fn in_task(body: impl Fn(u64) -> Result<()>) -> impl FnMut(&mut Bencher<'_>) {
    move |bencher| {
        bencher.iter_custom(|count| {
            let timed = coweave::run(|| {
                let start = Instant::now();
                body(count).map(|()| start.elapsed())
            });
            timed.unwrap()
        });
    }
}

fn coroutines(criterion: &mut Criterion) {
    let adder = Coroutine::<u64, u64, ()>::new(|yielder, mut value| {
        loop {
            value = yielder.suspend(value + 1);
        }
    });
    let adder = adder.unwrap();
    criterion.bench_function("resume and yield", |bencher| {
        bencher.iter(|| assert!(matches!(adder.resume(1), Ok(Step::Yielded(2)))));
    });
    criterion.bench_function("create, run, drop", |bencher| {
        bencher.iter(|| Coroutine::<u64, (), u64>::new(|_, value| value + 1)?.resume(black_box(1)));
    });
}

fn tasks(criterion: &mut Criterion) {
    let spawn = |count| {
        (0..count)
            .try_for_each(|_| group(|group| (0..100).try_for_each(|_| group.spawn(|| Ok(())))))
    };
    criterion.bench_function("spawn and join 100", in_task(spawn));
    criterion.bench_function(
        "pause",
        in_task(|count| (0..count).try_for_each(|_| pause())),
    );
    let limited =
        |count| (0..count).try_for_each(|_| coweave::timeout(Duration::from_secs(60), pause));
    criterion.bench_function("timeout around a pause", in_task(limited));
    let round_trip = |count| {
        let (ping, pong) = (Channel::<u64>::new(1)?, Channel::<u64>::new(1)?);
        group(|group| {
            group.spawn(|| (0..count).try_for_each(|_| Ok(pong.send(ping.recv()? + 1)?)))?;
            (0..count)
                .try_fold(0, |value, _| {
                    ping.send(value)
                        .map_err(Into::into)
                        .and_then(|()| pong.recv())
                })
                .map(drop)
        })
    };
    criterion.bench_function("channel round trip", in_task(round_trip));
}

fn main() {
    let quick = Criterion::default()
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(2));
    let mut criterion = quick.configure_from_args();
    coroutines(&mut criterion);
    tasks(&mut criterion);
    criterion.final_summary();
}
