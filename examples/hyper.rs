//! hyper's HTTP server and client on one loop, with no tokio runtime. It needs the feature `tokio`.

use anyhow::{Context, Result, ensure};
use coweave::future::{self, AsyncStream};
use coweave::{GroupOptions, Listener, Stream};
use http_body_util::{BodyExt, Empty, Full};
use hyper::body::{Bytes, Incoming};
use hyper::service::service_fn;
use hyper::{Request, Response, client, server};
use hyper_util::rt::TokioIo;
use std::time::Duration;

async fn greet(request: Request<Incoming>) -> Result<Response<Full<Bytes>>> {
    let name = request.uri().path().trim_start_matches('/');
    Ok(Response::new(format!("Hello, {name}!").into()))
}

async fn serve_connection(stream: Stream) -> Result<()> {
    let io = TokioIo::new(AsyncStream::new(stream));
    let connection = server::conn::http1::Builder::new().serve_connection(io, service_fn(greet));
    connection.await.context("serving a connection")
}

/// Serves until it is cancelled. The group is isolated, so one connection's failure ends no other.
async fn serve(listener: Listener) -> Result<()> {
    let connections = GroupOptions::new().isolate().limit(1000);
    connections
        .try_run_async(async |group| {
            loop {
                let stream = listener.accept_async().await?;
                group.spawn(serve_connection(stream)).await?;
            }
        })
        .await
}

async fn get(port: u16, path: &str) -> Result<Bytes> {
    let stream = future::tcp_connect("127.0.0.1", port).await?;
    let io = TokioIo::new(AsyncStream::new(stream));
    let (mut sender, connection) = client::conn::http1::handshake(io).await?;
    future::try_group(async move |group| {
        // This does the reading and writing, until `sender` is dropped.
        group.spawn(async { Ok(connection.await?) }).await?;
        let request = Request::get(path).header("Host", "localhost");
        let response = (sender.send_request(request.body(Empty::<Bytes>::new())?)).await?;
        Ok(response.collect().await?.to_bytes())
    })
    .await
}

fn main() -> Result<()> {
    coweave::try_run(|| {
        let listener = coweave::tcp_listen("127.0.0.1", 0)?;
        let port = listener.port();
        coweave::try_group(|group| {
            group.spawn_future(serve(listener))?;
            let limited = future::try_timeout(Duration::from_secs(60), get(port, "/world"));
            let body = future::block_on(limited)??;
            println!("{}", str::from_utf8(&body)?);
            ensure!(body == "Hello, world!");
            group.cancel();
            Ok(())
        })
    })
}
