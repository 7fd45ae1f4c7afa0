//! Tasks that fail with `anyhow`, `thiserror`, `io::Error` and errors written by hand.

use anyhow::{Context, anyhow, bail};
use coweave::{
    Channel, Error, Failure, GroupOptions, LoopPool, Simulation, WriteError, try_gather, try_group,
    try_race, try_run, try_scope, try_shield, try_timeout,
};
use std::cell::{Cell, RefCell};
use std::io::{self, ErrorKind, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Barrier;
use std::time::Duration;

const MOMENT: Duration = Duration::from_millis(1);

#[derive(Debug, thiserror::Error)]
enum AppError {
    #[error(transparent)]
    Runtime(#[from] Error),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("cannot send")]
    Write(#[from] WriteError),
    #[error("no user {0}")]
    NoUser(u32),
}

/// It names no source.
#[derive(Debug, PartialEq)]
enum Handwritten {
    Runtime(Error),
}

impl std::fmt::Display for Handwritten {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the runtime has failed")
    }
}

impl std::error::Error for Handwritten {}

impl From<Error> for Handwritten {
    fn from(error: Error) -> Self {
        Handwritten::Runtime(error)
    }
}

/// What reaches this thread's error hook from now on.
fn reports() -> Rc<RefCell<Vec<(Error, String)>>> {
    let reports = Rc::<RefCell<Vec<_>>>::default();
    let kept = Rc::clone(&reports);
    coweave::set_error_hook(move |error, text| kept.borrow_mut().push((error, text.into())));
    reports
}

#[track_caller]
fn assert_reported(reports: &RefCell<Vec<(Error, String)>>, expected: &[(Error, &str)]) {
    let reports = reports.take();
    assert_eq!(reports.len(), expected.len(), "{reports:?}");
    for (report, (code, text)) in reports.iter().zip(expected) {
        assert!(report.0 == *code && report.1.contains(text), "{report:?}");
    }
}

fn for_ever() -> coweave::Result<()> {
    coweave::sleep(Duration::from_secs(3600))
}

/// Waits until it is cancelled, and then fails with an error of its own.
fn fail_late(text: &'static str) -> anyhow::Result<()> {
    assert_eq!(for_ever(), Err(Error::CANCELED));
    Err(anyhow!(text).context("cleaning up"))
}

/// `wait` never ends by itself. Its cancellation must be no failure, and under a deadline a timeout.
fn check_cancellation<E: Failure<K>, K>(wait: impl Fn() -> Result<(), E>) {
    let reports = reports();
    let timed_out = try_run(|| try_timeout(MOMENT, || try_group(|group| group.spawn(&wait))));
    let expected = E::from(Error::TIMEDOUT);
    let debug = |error: &E| format!("{:?}", error.as_error());
    assert_eq!(debug(&timed_out.err().unwrap()), debug(&expected));
    let direct = try_run(|| try_timeout(MOMENT, &wait));
    assert_eq!(debug(&direct.err().unwrap()), debug(&expected));

    let cancelled = try_run(|| {
        try_group(|group| {
            group.spawn(&wait)?;
            group.spawn(&wait)?;
            coweave::pause()?;
            group.cancel();
            Ok(())
        })
    });
    assert!(cancelled.is_ok());
    let jobs: [&dyn Fn() -> Result<(), E>; 2] = [&wait, &|| Ok(())];
    assert!(matches!(try_run(|| try_race(jobs)), Ok((1, ()))));
    assert_reported(&reports, &[]);
}

#[test]
fn a_cancellation_is_no_failure_however_it_is_wrapped() {
    let (stream, _peer) = coweave::stream_pair().unwrap();
    let read = || (&stream).read_exact(&mut [0; 4]);
    let write = || stream.write(&vec![0; 4_000_000]);
    let channel = Channel::new(0).unwrap();

    check_cancellation(read);
    check_cancellation(|| read().map_err(io::Error::other));
    check_cancellation(|| io::Result::Ok(write()?));
    check_cancellation(|| io::Result::Ok(channel.send(1)?));
    check_cancellation(|| for_ever().context("one").context("two"));
    check_cancellation(|| read().context("reading"));
    check_cancellation(|| write().context("writing"));
    check_cancellation(|| channel.send(1).context("sending"));
    check_cancellation(|| for_ever().map_err(AppError::from));
    check_cancellation(|| read().map_err(AppError::from));
    check_cancellation(|| write().map_err(AppError::from));
    check_cancellation(|| read().map_err(AppError::from).context("both"));
    check_cancellation(|| read().context("reading").map_err(io::Error::other));
    check_cancellation(|| for_ever().map_err(Handwritten::from));
    check_cancellation(|| read().map_err(Box::<dyn std::error::Error>::from));
    check_cancellation(|| read().map_err(Box::<dyn std::error::Error + Send + Sync>::from));
}

#[test]
fn the_first_failure_cancels_the_rest_and_later_ones_keep_their_text() {
    let reports = reports();
    let result = try_run(|| {
        try_group(|group| {
            group.spawn(|| fail_late("disk full"))?;
            group.spawn(|| Err(AppError::NoUser(7)).context("logging in"))?;
            group.spawn_future(async { bail!("a future's own") })?;
            fail_late("the block's own")
        })
    });
    let error = result.unwrap_err();
    assert_eq!(format!("{error:#}"), "logging in: no user 7");
    assert!(matches!(error.downcast_ref(), Some(AppError::NoUser(7))));
    let later = [
        "a future's own",
        "cleaning up: disk full",
        "the block's own",
    ];
    assert_reported(&reports, &later.map(|text| (Error::FAILED, text)));
}

#[test]
fn a_block_that_fails_first_is_the_result() {
    let reports = reports();
    let result: anyhow::Result<()> = try_run(|| {
        try_group(|group| {
            group.spawn(|| fail_late("second"))?;
            bail!("first")
        })
    });
    assert_eq!(result.unwrap_err().to_string(), "first");
    assert_reported(&reports, &[(Error::FAILED, "cleaning up: second")]);
}

#[test]
fn a_failure_under_a_passed_deadline_is_no_timeout() {
    let result = try_run(|| try_timeout(MOMENT, || fail_late("disk full")));
    assert_eq!(
        format!("{:#}", result.unwrap_err()),
        "cleaning up: disk full"
    );
}

#[test]
fn a_scope_that_cancels_itself_keeps_the_context_and_a_shield_keeps_it_out() {
    let result = Simulation::new().try_run(|| {
        try_scope(|scope| {
            scope.cancel();
            try_shield(Duration::from_secs(9), || {
                coweave::sleep(MOMENT).context("shielded")
            })?;
            for_ever().context("napping")
        })
    });
    let error = result.unwrap_err();
    assert_eq!(error.to_string(), "napping");
    assert_eq!(Error::find(&*error), Some(Error::CANCELED));
}

#[test]
fn an_isolated_group_reports_each_failure_with_its_system_error() {
    let reports = reports();
    let open = || {
        std::fs::File::open("/no/such/file")
            .map(drop)
            .context("opening the log")
    };
    let options = GroupOptions::new().isolate();
    let result: anyhow::Result<()> = try_run(|| options.try_run(|group| group.spawn(open)));
    result.unwrap();
    let not_found = Error::from_code(-2).unwrap();
    assert_reported(&reports, &[(not_found, "opening the log: No such file")]);
}

#[test]
fn a_failure_that_a_panic_or_a_deadlock_replaces_is_reported() {
    let reports = reports();
    let panicking = || {
        try_group(|group| {
            group.spawn(|| Err(AppError::NoUser(1)))?;
            group.spawn(|| std::panic::resume_unwind(Box::new("later")))
        })
    };
    assert!(catch_unwind(AssertUnwindSafe(|| try_run(panicking))).is_err());
    assert_reported(
        &reports,
        &[(Error::PANIC, "later"), (Error::FAILED, "no user 1")],
    );

    let stuck = try_run(|| Channel::<()>::new(0)?.recv().or(Err(AppError::NoUser(2))));
    assert!(matches!(stuck, Err(AppError::Runtime(Error::DEADLOCK))));
    assert_reported(
        &reports,
        &[(Error::DEADLOCK, ""), (Error::FAILED, "no user 2")],
    );
}

#[test]
fn gather_and_race_return_the_deciding_jobs_own_error() {
    let reports = reports();
    let square = |n| move || anyhow::Ok(n * n);
    assert_eq!(
        try_run(|| try_gather((1..4).map(square))).unwrap(),
        [1, 4, 9]
    );

    let jobs: [fn() -> anyhow::Result<()>; 2] = [|| fail_late("late"), || bail!("early")];
    assert_eq!(
        try_run(|| try_gather(jobs)).unwrap_err().to_string(),
        "early"
    );
    assert_eq!(try_run(|| try_race(jobs)).unwrap_err().to_string(), "early");
    assert_reported(&reports, &[(Error::FAILED, "cleaning up: late"); 2]);

    let empty = try_run(|| try_race(jobs.into_iter().take(0))).unwrap_err();
    assert_eq!(empty.downcast_ref(), Some(&Error::INVAL));
}

#[test]
fn a_started_tasks_failure_goes_to_its_joiner_or_else_to_its_group() {
    let (reports, joined) = (reports(), Cell::new(false));
    let result = try_run(|| {
        try_group(|group| {
            let task = group.start(|| Err::<(), _>(AppError::NoUser(1)))?;
            joined.set(matches!(task.join(), Err(AppError::NoUser(1))));

            let unjoined = group.start(|| Err::<(), _>(AppError::NoUser(2)))?;
            let cancelled = group.start(|| Ok(for_ever()?))?;
            coweave::pause()?;
            cancelled.cancel();
            drop((unjoined, cancelled));
            coweave::pause()?;
            group.start(|| Err::<(), _>(AppError::NoUser(3))).map(drop)
        })
    });
    assert!(joined.get() && matches!(result, Err(AppError::NoUser(3))));
    assert_reported(&reports, &[(Error::FAILED, "no user 2")]);
}

#[test]
fn of_two_failures_at_once_on_other_threads_one_is_returned_and_one_reported() {
    let (reports, pool, both) = (reports(), LoopPool::new(2).unwrap(), &Barrier::new(2));
    for _ in 0..50 {
        let result = try_run(|| {
            pool.try_group(|group| {
                group.spawn(|| for_ever().context("napping"))?;
                for index in 0..2 {
                    group.spawn_on(index, move || {
                        both.wait();
                        Err(AppError::NoUser(index as u32).into())
                    })?;
                }
                Ok(())
            })
        });
        let Ok(AppError::NoUser(first)) = result.unwrap_err().downcast() else {
            panic!("not a task's own error");
        };
        assert_reported(
            &reports,
            &[(Error::FAILED, &format!("no user {}", 1 - first))],
        );
    }
    let napping = || pool.try_group(|group| group.spawn(|| for_ever().context("napping")));
    let timed_out = try_run(|| try_timeout(MOMENT, napping)).unwrap_err();
    assert_eq!(timed_out.downcast_ref(), Some(&Error::TIMEDOUT));
    assert_reported(&reports, &[]);
}

#[test]
fn an_expired_certificate_comes_out_as_itself() {
    use coweave_tls::{Options, Pem};
    let folder = std::env::var("CERTIFICATES").expect("run `make test-ecosystem`");
    let file = |name| Pem::file(format!("{folder}/{name}"));
    let server = Options::new().identity(file("expired.pem"), file("expired.key"));
    let (server, client) = (
        server.build().unwrap(),
        Options::new().roots(file("root.pem")),
    );
    let (client, (near, far)) = (client.build().unwrap(), coweave::stream_pair().unwrap());
    let connect = || io::Result::Ok(coweave_tls::connect(near, "localhost", Some(&client))?);
    let result = try_run(|| {
        try_group(|group| {
            group.spawn(|| coweave_tls::accept(far, &server).map(drop).or(Ok(())))?;
            group.spawn(|| connect().map(drop).context("fetching the index"))
        })
    });
    let error = result.unwrap_err();
    let text = "fetching the index: the peer's certificate has expired";
    assert_eq!(format!("{error:#}"), text);
    assert_eq!(Error::find(&*error), Some(Error::TLS_EXPIRED));
}

#[test]
fn our_errors_become_io_errors_of_the_right_kind_and_convert_back() {
    let broken_pipe = Error::from_code(-32).unwrap();
    for &error in Error::ALL.iter().chain([&broken_pipe]) {
        let kind = io::Error::from(error).kind();
        assert_ne!(kind, ErrorKind::Interrupted);
        assert_eq!(Error::from(io::Error::from(error)), error);
        for count in [0, 5] {
            let converted = io::Error::from(WriteError { error, count });
            assert_eq!(converted.kind(), kind);
            assert_eq!(converted.to_string().contains("after 5 bytes"), count == 5);
            assert_eq!(Error::from(converted), error);
        }
    }
    for (error, kind) in [
        (Error::CANCELED, ErrorKind::Other),
        (Error::TIMEDOUT, ErrorKind::TimedOut),
        (Error::TOOLONG, ErrorKind::InvalidData),
        (Error::TLS_EXPIRED, ErrorKind::InvalidData),
        (Error::TLS_TRUNCATED, ErrorKind::UnexpectedEof),
        (Error::NO_MEMORY, ErrorKind::OutOfMemory),
        (broken_pipe, ErrorKind::BrokenPipe),
    ] {
        assert_eq!(io::Error::from(error).kind(), kind);
    }
}

#[test]
fn a_futures_group_returns_its_first_failure_and_reports_the_later() {
    use coweave::future;
    let nap = async || future::sleep(Duration::MAX).await.context("napping");
    let group = future::try_group(async |group| {
        group.spawn(nap()).await?;
        let late = async { nap().await.or(Err(anyhow!("disk full"))) };
        group.spawn(late).await?;
        group.spawn(async { bail!(AppError::NoUser(7)) }).await
    });
    let reports = reports();
    let error = try_run(|| future::block_on(group)?).unwrap_err();
    assert!(matches!(error.downcast_ref(), Some(AppError::NoUser(7))));
    assert_reported(&reports, &[(Error::FAILED, "disk full")]);
}

#[test]
fn tasks_that_fail_with_a_boxed_error_may_borrow() {
    use coweave::future;
    type Boxed = Result<(), Box<dyn std::error::Error + Send + Sync>>;
    let (pool, text) = (LoopPool::new(1).unwrap(), String::from("seven"));
    let parse = || -> Boxed { Ok(text.parse::<u8>().map(drop)?) };
    let results = coweave::run(|| {
        let members = future::try_group(async |group| group.spawn(async { parse() }).await);
        Ok([
            try_group(|group| group.spawn(parse)),
            pool.try_group(|group| group.spawn(parse)),
            future::block_on(members)?,
        ])
    });
    for result in results.unwrap() {
        assert!(result.unwrap_err().is::<std::num::ParseIntError>());
    }
}
