//! What `fill_buf` has lent stays valid, and can be consumed, if a file's position is handed over.
#![cfg(feature = "runtime")]

mod portable;

use coweave::{Result, Stream};
use std::io::{BufRead, Read, Seek, SeekFrom};

const PATH: &str = "Cargo.toml";

fn open() -> Result<Stream> {
    coweave::file_open(PATH, libc::O_RDONLY, 0)
}

fn rest_of(mut file: Stream) -> Result<Vec<u8>> {
    let mut rest = Vec::new();
    file.read_to_end(&mut rest)?;
    Ok(rest)
}

#[test]
fn bytes_that_are_consumed_after_a_spawn_are_not_read_again() -> Result<()> {
    let text = std::fs::read(PATH)?;
    coweave::run(|| {
        let mut file = open()?;
        let copy = portable::duplicate(&file)?;
        for start in [0, 10] {
            let lent = file.fill_buf()?;
            let command = portable::do_nothing().stdin(portable::redirect_to(&copy));
            command.spawn()?.wait()?;
            assert_eq!(lent, &text[start..]);
            file.consume(4);
            file.consume(6);
        }
        assert_eq!(file.stream_position()?, 20);
        assert_eq!(rest_of(file)?, text[20..]);
        Ok(())
    })
}

#[test]
fn no_more_can_be_consumed_than_was_lent() -> Result<()> {
    let text = std::fs::read(PATH)?;
    coweave::run(|| {
        let mut file = open()?;
        let lent = file.fill_buf()?.len();
        portable::duplicate(&file)?;
        file.consume(usize::MAX);
        assert_eq!(file.stream_position()?, lent as u64);

        file.seek(SeekFrom::Start(0))?;
        file.fill_buf()?;
        portable::duplicate(&file)?;
        file.seek(SeekFrom::Start(3))?;
        file.consume(5);
        assert_eq!(rest_of(file)?, text[3..]);
        Ok(())
    })
}
