// E0373
use coweave::*;

fn main() {
    let _ = future::group(async |group| {
        let local = 1;
        group.spawn(async { Ok(println!("{local}")) }).await
    });
}
