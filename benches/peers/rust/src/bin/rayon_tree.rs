//! usage: rayon_tree THREADS
//!
//! The tree of benches/pool/tree.c, with a job for each node. Such a job has no stack of its own,
//! and can neither wait for an event nor be cancelled, so this is the limit for any task.

const CHILDREN: usize = 10;

fn visit(first: u64, leaves: u64) -> u64 {
    if leaves == 1 {
        return first;
    }
    let (each, mut sums) = (leaves / CHILDREN as u64, [0; CHILDREN]);
    rayon_core::scope(|scope| {
        for (i, sum) in (0..).zip(&mut sums) {
            scope.spawn(move |_| *sum = visit(first + i * each, each));
        }
    });
    sums.iter().sum()
}

fn main() {
    let threads = std::env::args().nth(1).unwrap().parse().unwrap();
    let pool = rayon_core::ThreadPoolBuilder::new().num_threads(threads);
    println!("{}", pool.build().unwrap().install(|| visit(0, 1_000_000)));
}
