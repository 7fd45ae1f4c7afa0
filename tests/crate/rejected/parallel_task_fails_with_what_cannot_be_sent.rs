// E0277
use coweave::*;

fn main() {
    let pool = LoopPool::new(2).unwrap();
    let _: Result<(), Box<dyn std::error::Error>> = pool.try_group(|_| Ok(()));
}
