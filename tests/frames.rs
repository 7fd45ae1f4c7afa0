//! A host that steps the loop once a frame.

use coweave::{Channel, Loop, future};
use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

#[test]
fn a_busy_future_misses_no_frame_and_its_pause_lasts_one() -> coweave::Result<()> {
    let (frames, pauses) = (Rc::new(Cell::new(0)), Rc::new(Cell::new(0)));
    Loop::with(|tasks| {
        let (counted, channel) = (Rc::clone(&frames), Channel::new(1)?);
        future::spawn(async move {
            loop {
                for item in 0..500 {
                    channel.send_async(item).await?;
                    channel.recv_async().await?;
                }
                counted.set(counted.get() + 1);
                future::step_wait().await?;
            }
        })?;
        let counted = Rc::clone(&pauses);
        future::spawn(async move {
            loop {
                counted.set(counted.get() + 1);
                future::pause().await?;
            }
        })?;
        for _ in 0..10 {
            tasks.advance(Duration::from_millis(20))?;
            tasks.step()?;
        }
        assert_eq!((frames.get(), pauses.get()), (10, 10));
        Ok(())
    })
}
