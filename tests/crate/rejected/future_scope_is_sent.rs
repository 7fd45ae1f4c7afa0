// cannot be sent between threads
use coweave::*;

fn main() {
    let open = future::scope(async |_| Ok(()));
    std::thread::spawn(move || drop(open));
}
