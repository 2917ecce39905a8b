//! An HTTP server with bounds, for the probes and for `ingest`.

use std::io;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::socket::{Backlog, listen};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Semaphore;

/// How long a request's head may take to arrive.
const PATIENCE: Duration = Duration::from_secs(10);

/// Further connections wait to be accepted.
const MAX_CONNECTIONS: u64 = 4096;
/// Open files that connections must leave to the rest of the process, such as its Kafka clients.
const OTHER_FILES: u64 = 512;
const MAX_HEADER_BYTES: usize = 16 << 10;
const RETRY_INTERVAL: Duration = Duration::from_millis(100);

/// Serves until it is dropped, which cuts off the requests that are open.
pub struct Serving(Option<Runtime>);

impl Serving {
    /// Answers `listener`'s connections on a runtime of their own.
    pub fn start(listener: TcpListener, router: Router, runtime: &mut Builder) -> io::Result<Self> {
        listener.set_nonblocking(true)?;
        // The standard library's queue holds 128 connections, and the kernel drops the rest of a burst.
        listen(&listener, Backlog::MAXCONN)?;
        let places = Arc::new(Semaphore::new(room_for_connections()?));
        let runtime = runtime.enable_all().build()?;
        let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
        runtime.spawn(accept(listener, router, places));
        Ok(Self(Some(runtime)))
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

/// Raises the limit on open files, which is usually 1,024, as far as is needed and allowed.
fn room_for_connections() -> io::Result<usize> {
    let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
    // A process has up to two servers: that of the probes, and that of `ingest`.
    let files = soft.max(2 * MAX_CONNECTIONS + OTHER_FILES).min(hard);
    setrlimit(Resource::RLIMIT_NOFILE, files, hard)?;
    Ok(files.saturating_sub(OTHER_FILES).max(files / 2).min(MAX_CONNECTIONS) as usize)
}

/// In place of `axum::serve`, which limits neither the connections nor the time for a request's head.
async fn accept(listener: tokio::net::TcpListener, router: Router, places: Arc<Semaphore>) {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(PATIENCE).max_buf_size(MAX_HEADER_BYTES);
    while let Ok(place) = Arc::clone(&places).acquire_owned().await {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(RETRY_INTERVAL).await;
            continue;
        };
        let connection =
            http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router.clone()));
        tokio::spawn(async move {
            // A client that hangs up is no fault of ours.
            let _ = connection.await;
            drop(place);
        });
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::net::TcpStream;

    use super::*;

    #[test]
    fn a_thousand_connections_that_stay_open_are_all_answered() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let _serving = Serving::start(listener, Router::new(), &mut Builder::new_multi_thread()).unwrap();
        let connect = |_| {
            let mut stream = TcpStream::connect_timeout(&address, PATIENCE / 2).unwrap();
            stream.set_read_timeout(Some(PATIENCE / 2)).unwrap();
            stream.write_all(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
            let mut status = [0; 12];
            stream.read_exact(&mut status).unwrap();
            assert_eq!(&status, b"HTTP/1.1 404");
            stream
        };
        let _open = Vec::from_iter((0..1000).map(connect));
    }
}
