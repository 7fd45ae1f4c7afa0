// E0521
use coweave::*;

fn main() {
    let mut kept = None;
    let _ = future::scope(async |scope| Ok(kept = Some(scope)));
}
