//! Readings and holidays over HTTP: `POST /v1/homes/NAME/readings` and `/holiday`, with a bearer token.

mod admission;
mod appender;
mod routes;

use std::net::TcpListener;
use std::sync::Arc;

use adaparl_edge::BadSetting;
use adaparl_monitor::http::Serving;
use adaparl_runtime::SensorLog;
use tokio::runtime::Builder;

use self::admission::Admission;
use super::{Error, Site};
use crate::HttpConfig;

/// The server. It takes its address only once it is of use, since several processes may share a machine.
pub struct HttpServer {
    config: HttpConfig,
    listener: Option<TcpListener>,
    serving: Option<Serving>,
    has_failed: bool,
}

impl HttpServer {
    /// Takes the address now if a home has a token, if all homes are yet to be registered, or if it was chosen.
    pub fn bind(config: &HttpConfig, site: &Site) -> Result<Self, Error> {
        let problem = format_args!(
            "is {}, where tokens and readings would arrive in plain text: put a proxy with TLS in front of it, \
             and set http.allow_plain_tokens",
            config.listen
        );
        let is_exposed = !config.listen.ip().to_canonical().is_loopback() && !config.allow_plain_tokens;
        BadSetting::unless(!is_exposed, "http.listen", problem)?;
        let homes = site.homes();
        let is_wanted = homes.have_tokens()
            || homes.configured().next().is_none()
            || config.listen != HttpConfig::default().listen;
        let listener = is_wanted.then(|| TcpListener::bind(config.listen)).transpose();
        let listener = listener.map_err(|cause| Error::Listen(config.listen, cause))?;
        Ok(Self { config: config.clone(), listener, serving: None, has_failed: false })
    }

    /// Starts to serve, if it is time. A request that is cut off when the server is dropped was never acknowledged.
    pub(super) fn serve(&mut self, site: &Site, log: &Arc<dyn SensorLog>) -> Result<(), Error> {
        let failed = |cause| Error::Listen(self.config.listen, cause);
        if self.serving.is_none() && self.listener.is_none() && site.homes().have_tokens() {
            match TcpListener::bind(self.config.listen) {
                Ok(listener) => self.listener = Some(listener),
                Err(cause) if !std::mem::replace(&mut self.has_failed, true) => {
                    tracing::error!("{}", failed(cause))
                }
                Err(_) => {}
            }
        }
        let Some(listener) = self.listener.take() else { return Ok(()) };
        let address = listener.local_addr().map_err(failed)?;
        let router = routes::router(site, Admission::new(self.config.requests_per_second), log);
        self.serving =
            Some(Serving::start(listener, router, &mut Builder::new_multi_thread()).map_err(failed)?);
        tracing::info!("ingest is listening on http://{address}");
        Ok(())
    }
}
