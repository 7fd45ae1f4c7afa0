//! Tokio's files on one thread: prints the median ns for each operation of `benches/streams/files.c`.
//!
//! usage: tokio_files seek|open PATH
use std::io::{Result, SeekFrom};
use std::time::Instant;
use tokio::fs::{self, File};
use tokio::io::{AsyncReadExt, AsyncSeekExt};

const CALLS: u64 = 2000;

async fn seek_and_read(path: &str) -> Result<()> {
    let (mut file, mut page) = (File::open(path).await?, [0; 4096]);
    for call in 0..CALLS {
        file.seek(SeekFrom::Start(call * 389 % 1024 * 4096)).await?;
        file.read_exact(&mut page).await?;
    }
    Ok(())
}

/// `fs::read` is tokio's fastest way: one trip to a worker, where `File` takes two.
async fn open_and_read(path: &str) -> Result<()> {
    for _ in 0..CALLS {
        assert!(!fs::read(path).await?.is_empty());
    }
    Ok(())
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().collect();
    let runtime = tokio::runtime::Builder::new_current_thread().build()?;
    let mut rounds = Vec::new();
    for _ in 0..7 {
        let start = Instant::now();
        match &*arguments[1] {
            "seek" => runtime.block_on(seek_and_read(&arguments[2]))?,
            _ => runtime.block_on(open_and_read(&arguments[2]))?,
        }
        rounds.push(start.elapsed());
    }
    rounds.sort();
    println!("{}", rounds[3].as_nanos() / u128::from(CALLS));
    Ok(())
}
