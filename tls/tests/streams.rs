//! The Rust interface. `make test-tls-rust` makes the certificates, and names their folder.

use coweave::{Error, Result, Sides, future};
use coweave_tls::{Config, Options, Pem};
use std::path::Path;

fn file(name: &str) -> Pem {
    let folder = std::env::var_os("CERTIFICATES").expect("run `make test-tls-rust`");
    Pem::file(Path::new(&folder).join(name))
}

fn server(name: &str) -> Config {
    let (chain, key) = (file(&format!("{name}.pem")), file(&format!("{name}.key")));
    (Options::new().identity(chain, key).protocol("h2").build()).unwrap()
}

/// A future serves one line in capitals to a stackful client.
fn ask(server: &Config, host: &str) -> Result<Option<Vec<u8>>> {
    let client = Options::new().roots(file("root.pem")).protocol("h2");
    let (client, (near, far)) = (client.build().unwrap(), coweave::stream_pair()?);
    coweave::set_error_hook(|error, _| assert_eq!(error, Error::TLS_REFUSED));
    coweave::run(|| {
        let server = server.clone();
        future::spawn(async move {
            let stream = coweave_tls::accept_async(far, &server).await?;
            let line = stream.read_line_async(80).await?.unwrap();
            Ok(stream.write_async(&line.to_ascii_uppercase()).await?)
        })?;
        let stream = coweave_tls::connect(near, host, Some(&client))?;
        assert_eq!(stream.info().protocol.as_deref(), Some(&b"h2"[..]));
        stream.write(b"hello")?;
        stream.shutdown(Sides::WRITE)?;
        stream.read_line(80)
    })
}

#[test]
fn a_future_and_a_stackful_task_talk() {
    assert_eq!(
        ask(&server("server"), "localhost"),
        Ok(Some(b"HELLO".to_vec()))
    );
}

#[test]
fn an_error_keeps_its_text_as_an_io_error() {
    let text = |error: Error| std::io::Error::from(error).to_string();
    assert!(text(ask(&server("expired"), "localhost").unwrap_err()).contains("expired"));
    assert!(text(ask(&server("server"), "elsewhere.test").unwrap_err()).contains("wrong name"));
}

#[test]
fn a_stackful_server_and_an_async_client_shake_hands() {
    let (config, (near, far)) = (server("self"), coweave::stream_pair_in_memory(0).unwrap());
    let client = Options::new().insecure_no_verify().build().unwrap();
    let name = coweave::run(|| {
        coweave::group(|group| {
            group.spawn_future(async {
                let stream = coweave_tls::connect_async(near, "a.test", Some(&client)).await?;
                stream.read_line_async(1).await.map(drop)
            })?;
            Ok(coweave_tls::accept(far, &config)?
                .info()
                .server_name
                .clone())
        })
    });
    assert_eq!(name, Ok(Some("a.test".into())));
}

#[test]
fn a_key_is_never_shown() {
    let options = Options::new().identity(Pem::text("secret"), Pem::text("secret"));
    assert!(!format!("{options:?} {:?}", options.clone().build()).contains("secret"));
}
