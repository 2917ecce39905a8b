//! An HTTP server with bounds, for the probes and for `ingest`.

use std::io;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Semaphore;

/// How long a request's head may take to arrive.
const PATIENCE: Duration = Duration::from_secs(10);

/// Further connections wait to be accepted.
const MAX_CONNECTIONS: usize = 512;
const MAX_HEADER_BYTES: usize = 16 << 10;
const RETRY_INTERVAL: Duration = Duration::from_millis(100);

/// Serves until it is dropped, which cuts off the requests that are open.
pub struct Serving(Option<Runtime>);

impl Serving {
    /// Answers `listener`'s connections on a runtime of their own.
    pub fn start(listener: TcpListener, router: Router, runtime: &mut Builder) -> io::Result<Self> {
        listener.set_nonblocking(true)?;
        let runtime = runtime.enable_all().build()?;
        let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
        runtime.spawn(accept(listener, router));
        Ok(Self(Some(runtime)))
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

/// In place of `axum::serve`, which limits neither the connections nor the time for a request's head.
async fn accept(listener: tokio::net::TcpListener, router: Router) {
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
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
