// E0499
use coweave::*;

fn main() {
    let (channel, mut item) = (Channel::new(0).unwrap(), Some(Box::new(1)));
    let select = Select::new()
        .send(&channel, &mut item, |it| it)
        .wait_async();
    item.take();
    drop(select);
}
