// E0373
use coweave::*;

fn main() {
    let _: std::io::Result<()> = try_group(|group| {
        let local = 1;
        group.spawn(|| Ok(println!("{local}")))
    });
}
