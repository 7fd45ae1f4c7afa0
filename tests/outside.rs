//! Files, sockets and processes, where the Rust API adds something to what the C tests cover.

mod portable;

use coweave::{Command, Error, Stdio, Stream, pipe, run, timeout};
use std::io::{IoSlice, Read, SeekFrom};
use std::net::UdpSocket;
use std::time::Duration;
use std::{env, fs, process, thread};

#[test]
fn a_cancelled_task_leaves_no_child_behind() {
    let mut id = 0;
    let outcome = run(|| {
        let child = portable::wait_for_input().stdin(Stdio::Pipe).spawn()?;
        id = child.id();
        timeout(Duration::from_millis(1), || child.wait())
    });
    assert_eq!(outcome, Err(Error::TIMEDOUT));
    assert!((0..60_000).any(|_| !portable::is_running(id) || {
        thread::sleep(Duration::from_millis(1));
        false
    }));
}

#[test]
fn a_program_that_cannot_start_is_an_error() {
    let failure = |command: Command<'_>| command.spawn().unwrap_err();
    assert_eq!(
        failure(Command::new("/no/such/program")).errno(),
        Some(libc::ENOENT)
    );
    #[cfg(unix)]
    assert_eq!(
        failure(Command::new("/dev/null")).errno(),
        Some(libc::EACCES)
    );
    assert_eq!(
        failure(portable::do_nothing().directory("/no/such/folder")).errno(),
        Some(libc::ENOENT)
    );
    assert_eq!(failure(portable::do_nothing().arg("a\0b")), Error::INVAL);
}

#[test]
#[cfg(unix)]
fn a_command_passes_its_arguments_and_environment_untouched() -> Result<(), Error> {
    run(|| {
        let mut child = Command::new("sh")
            .args(["-c", "printf %s \"$0|$NAME\"", "* $HOME"])
            .environment([("NAME", "a=b")])
            .stdout(Stdio::Pipe)
            .spawn()?;
        let mut text = String::new();
        child.stdout.take().unwrap().read_to_string(&mut text)?;
        assert_eq!(text, "* $HOME|a=b");
        assert_eq!(child.wait()?.code(), Some(0));
        Ok(())
    })
}

#[test]
fn a_refused_descriptor_comes_back_open() {
    let [near, far] = [(); 2].map(|()| UdpSocket::bind("127.0.0.1:0").unwrap());
    let address = near.local_addr().unwrap();
    let refusal = Stream::adopt(near.into()).unwrap_err();
    assert_eq!(refusal.error, Error::INVAL);
    let near = UdpSocket::from(refusal.fd);
    near.send_to(b"a", far.local_addr().unwrap()).unwrap();
    assert_eq!(far.recv_from(&mut [0; 8]).unwrap(), (1, address));
}

#[test]
fn a_vectored_write_arrives_joined() -> Result<(), Error> {
    let (reader, writer) = pipe()?;
    run(|| {
        writer.write_vectored(&[b"a", &b""[..], b"bc\n"].map(IoSlice::new))?;
        assert_eq!(reader.read_line(8)?.unwrap(), b"abc");
        Ok(())
    })
}

/// Deadlines of a few microseconds land before, during and after a worker's call.
#[test]
fn a_file_matches_its_model_wherever_calls_are_cancelled() -> Result<(), Error> {
    let path = env::temp_dir().join(format!("coweave-model-{}", process::id()));
    let mut options = fs::File::options();
    let created = options
        .read(true)
        .write(true)
        .create_new(true)
        .open(&path)?;
    fs::remove_file(&path)?;
    let file = portable::adopt_file(created)?;
    let mut seed = 0x9e37_79b9_7f4a_7c15_u64;
    let mut below = |bound: usize| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (seed >> 33) as usize % bound
    };
    run(|| {
        let (mut model, mut at) = (Vec::new(), 0);
        for _ in 0..3000 {
            let limit = Duration::from_micros([0, 5, 20, 60, 200, 60_000_000][below(6)]);
            let mut bytes: Vec<u8> = (0..1 + below(300)).map(|_| below(256) as u8).collect();
            let (action, target) = (below(3), below(model.len() + 1));
            let outcome = timeout(limit, || {
                if action == 0 {
                    let count = file.read(&mut bytes)?;
                    assert_eq!(bytes[..count], model[at..at + count]);
                    assert_eq!(count == 0, at == model.len());
                    at += count;
                } else if action == 1 {
                    let written = file.write(&bytes);
                    let count = written.map_or_else(|cut| cut.count, |()| bytes.len());
                    model.splice(at..model.len().min(at + count), bytes.drain(..count));
                    at += count;
                    written?;
                } else {
                    at = file.seek(SeekFrom::Start(target as u64))? as usize;
                }
                Ok(())
            });
            assert!(
                matches!(outcome, Ok(()) | Err(Error::TIMEDOUT)),
                "{outcome:?}"
            );
        }
        let mut contents = Vec::new();
        file.seek(SeekFrom::Start(0))?;
        (&file).read_to_end(&mut contents)?;
        assert!(!model.is_empty() && contents == model);
        Ok(())
    })
}
