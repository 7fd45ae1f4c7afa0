// E0277
use coweave::*;

fn main() {
    let _ = future::scope(async |scope| offload(|| scope.cancel()));
}
