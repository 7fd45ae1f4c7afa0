//! With `tracing` and its usual subscriber, a log line carries the spans of its own task alone.

use coweave::{LoopPool, future};
use std::io::Write;
use std::sync::{Arc, Mutex};
use tracing::{info, info_span};

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<u8>>>);

impl Write for Log {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

impl Log {
    fn take_sorted_lines(&self) -> Vec<String> {
        let text = String::from_utf8(std::mem::take(&mut self.0.lock().unwrap())).unwrap();
        let mut lines: Vec<_> = text.lines().map(String::from).collect();
        lines.sort();
        lines
    }
}

fn serve(user: u32) -> coweave::Result<()> {
    let request = info_span!("request", user);
    let _entered = request.enter();
    info_span!("query").in_scope(|| {
        let _again = request.enter();
        coweave::pause().map(|()| info!("asked by {user}"))
    })?;
    coweave::pause().map(|()| info!("done for {user}"))
}

fn lines_of(around: &str, users: std::ops::Range<u32>) -> Vec<String> {
    let both = |user| {
        let request = format!("{around}request{{user={user}}}");
        [
            format!("{request}: done for {user}"),
            format!("{request}:query: asked by {user}"),
        ]
    };
    users.flat_map(both).collect()
}

#[test]
fn spans_stay_with_their_task_on_a_loop_and_in_a_pool() {
    let log = Log::default();
    let writer = log.clone();
    let subscriber = tracing_subscriber::fmt().with_writer(move || writer.clone());
    let subscriber = subscriber.without_time().with_level(false);
    subscriber.with_target(false).init();
    coweave::tracing::install().unwrap();
    coweave::tracing::install().unwrap();

    let service = info_span!("service").entered();
    coweave::run(|| {
        coweave::group(|group| {
            (0..3).try_for_each(|user| group.spawn(move || serve(user)))?;
            group.spawn(|| {
                std::mem::forget(info_span!("leaked").entered());
                Ok(())
            })?;
            group.spawn_future(async {
                let _entered = info_span!("stackless").entered();
                future::sleep(std::time::Duration::ZERO).await?;
                info!("woke");
                Ok(())
            })
        })
    })
    .unwrap();
    info!("stopped");
    drop(service);
    let mut expected = vec!["service: stopped".to_owned()];
    expected.extend(lines_of("service:", 0..3));
    expected.push("service:stackless: woke".into());
    assert_eq!(log.take_sorted_lines(), expected);

    let pool = LoopPool::new(2).unwrap();
    let jobs = || pool.group(|group| (0..9).try_for_each(|user| group.spawn(move || serve(user))));
    coweave::run(jobs).unwrap();
    assert_eq!(log.take_sorted_lines(), lines_of("", 0..9));
}
