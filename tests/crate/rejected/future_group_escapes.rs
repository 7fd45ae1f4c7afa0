// lifetime may not live long enough
use coweave::*;

fn main() {
    let mut kept = None;
    let _ = future::group(async |group| Ok(kept = Some(group)));
}
