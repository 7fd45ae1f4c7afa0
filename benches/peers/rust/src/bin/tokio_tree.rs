//! usage: tokio_tree THREADS
//!
//! The tree of benches/pool/tree.c, with a task for each node. With 0 threads it runs on the
//! single-threaded runtime.

use std::future::Future;
use tokio::runtime::Builder;

const CHILDREN: usize = 10;

// An `async fn` that spawns itself cannot be shown to be `Send`.
#[allow(clippy::manual_async_fn)]
fn visit(first: u64, leaves: u64) -> impl Future<Output = u64> + Send {
    async move {
        if leaves == 1 {
            return first;
        }
        let each = leaves / CHILDREN as u64;
        let spawn = |i| tokio::spawn(visit(first + i * each, each));
        let children: Vec<_> = (0..CHILDREN as u64).map(spawn).collect();
        let mut sum = 0;
        for child in children {
            sum += child.await.unwrap();
        }
        sum
    }
}

fn main() {
    let runtime = match std::env::args().nth(1).unwrap().parse().unwrap() {
        0 => Builder::new_current_thread().build(),
        threads => Builder::new_multi_thread().worker_threads(threads).build(),
    };
    let root = async { tokio::spawn(visit(0, 1_000_000)).await };
    println!("{}", runtime.unwrap().block_on(root).unwrap());
}
