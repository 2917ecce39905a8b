//! Readings over HTTP: `POST /v1/homes/NAME/readings`, with a bearer token.

mod gate;
mod readings;

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Semaphore;

use self::gate::Gate;
use super::{Error, SensorLog, Site, TURN};
use crate::{Homes, HttpConfig};

/// Further connections wait to be accepted.
const MAX_CONNECTIONS: usize = 512;
const MAX_HEADER_BYTES: usize = 16 << 10;
/// How long a request's head may take to arrive, and then its body, and then the sensor log.
const PATIENCE: Duration = Duration::from_secs(10);

/// A bound address, and the tokens that it takes.
pub struct HttpServer {
    listener: TcpListener,
    address: SocketAddr,
    gate: Gate,
}

/// Serves until it is dropped. A request that is cut off then was never acknowledged.
pub(super) struct Serving(Option<Runtime>);

impl Drop for Serving {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

impl HttpServer {
    /// Reads the tokens and takes the address. `None` if no home has a token.
    pub fn bind(config: &HttpConfig, homes: &Homes) -> Result<Option<Self>, Error> {
        let Some(gate) = Gate::new(homes, config.requests_per_second)? else { return Ok(None) };
        let bind = || {
            let listener = TcpListener::bind(config.listen)?;
            listener.set_nonblocking(true)?;
            Ok(Some(Self { address: listener.local_addr()?, listener, gate }))
        };
        bind().map_err(|cause| Error::Listen(config.listen, cause))
    }

    pub(super) fn serve(self, site: &Site, log: Arc<dyn SensorLog>) -> Result<Serving, Error> {
        let Self { listener, address, gate } = self;
        let failed = |cause| Error::Listen(address, cause);
        let runtime = Builder::new_multi_thread().enable_all().build().map_err(failed)?;
        let listener =
            runtime.block_on(async { tokio::net::TcpListener::from_std(listener) }).map_err(failed)?;
        runtime.spawn(accept(listener, readings::router(site, gate, log)));
        tracing::info!("ingest is listening on http://{address}");
        if !address.ip().is_loopback() {
            tracing::warn!(
                "tokens and readings reach {address} unencrypted, unless a proxy in front of it has TLS"
            );
        }
        Ok(Serving(Some(runtime)))
    }
}

/// In place of `axum::serve`, which limits neither the connections nor the time for a request's head.
async fn accept(listener: tokio::net::TcpListener, router: Router) {
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(PATIENCE).max_buf_size(MAX_HEADER_BYTES);
    while let Ok(place) = Arc::clone(&places).acquire_owned().await {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(TURN).await;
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
