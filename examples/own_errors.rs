//! Two tasks under a deadline, which fail with `anyhow`. The manual's first Rust example.

use anyhow::{Context, Result};
use std::time::Duration;

fn read_port(stream: &coweave::Stream) -> Result<u16> {
    let line = stream.read_line(80)?.context("the peer said nothing")?;
    str::from_utf8(&line)?.parse().context("reading a port")
}

fn main() -> Result<()> {
    let (silent, _peer) = coweave::stream_pair()?;
    let (confused, peer) = coweave::stream_pair()?;
    let outcome = coweave::try_run(|| {
        peer.write(b"eighty\n")?;
        coweave::try_timeout(Duration::from_secs(60), || {
            coweave::try_group(|group| {
                group.spawn(|| read_port(&silent).map(drop))?; // cancelled when the other fails
                group.spawn(|| read_port(&confused).map(drop))
            })
        })
    });
    let text = format!("{:#}", outcome.unwrap_err());
    assert_eq!(text, "reading a port: invalid digit found in string");
    Ok(())
}
