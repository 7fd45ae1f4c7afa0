// lifetime may not live long enough
use coweave::*;

fn main() {
    let mut kept = None;
    let _ = future::scope(async |scope| Ok(kept = Some(scope)));
}
