//! Readings over HTTP: `POST /v1/homes/NAME/readings`, with a bearer token.

mod admission;
mod readings;

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use adaparl_monitor::http::Serving;
use adaparl_runtime::SensorLog;
use tokio::runtime::Builder;

use self::admission::Admission;
use super::{Error, Site};
use crate::{Homes, HttpConfig};

/// A bound address, and the tokens that it takes.
pub struct HttpServer {
    listener: TcpListener,
    address: SocketAddr,
    admission: Admission,
}

impl HttpServer {
    /// Reads the tokens and takes the address. `None` if no home has a token.
    pub fn bind(config: &HttpConfig, homes: &Homes) -> Result<Option<Self>, Error> {
        let Some(admission) = Admission::new(homes, config.requests_per_second)? else { return Ok(None) };
        let bind = || {
            let listener = TcpListener::bind(config.listen)?;
            Ok(Some(Self { address: listener.local_addr()?, listener, admission }))
        };
        bind().map_err(|cause| Error::Listen(config.listen, cause))
    }

    /// A request that is cut off when the serving ends was never acknowledged.
    pub(super) fn serve(self, site: &Site, log: Arc<dyn SensorLog>) -> Result<Serving, Error> {
        let Self { listener, address, admission } = self;
        let serving = Serving::start(
            listener,
            readings::router(site, admission, log),
            &mut Builder::new_multi_thread(),
        )
        .map_err(|cause| Error::Listen(address, cause))?;
        tracing::info!("ingest is listening on http://{address}");
        if !address.ip().is_loopback() {
            tracing::warn!(
                "tokens and readings reach {address} unencrypted, unless a proxy in front of it has TLS"
            );
        }
        Ok(serving)
    }
}
