//! The three calls that we make to a Confluent-compatible schema registry.

use std::time::Duration;

use reqwest::StatusCode;
use reqwest::blocking::{Client, RequestBuilder};
use reqwest::header::CONTENT_TYPE;
use serde::Deserialize;
use serde_json::json;

use crate::client::REQUEST;
use crate::{Error, KafkaConfig};

pub struct Registry {
    /// May hold a password.
    url: String,
    http: Client,
}

#[derive(Deserialize)]
struct Entry {
    id: Option<u32>,
    schema: Option<String>,
}

impl Registry {
    pub fn new(config: &KafkaConfig) -> Result<Option<Self>, Error> {
        let Some(url) = &config.schema_registry else { return Ok(None) };
        #[expect(deprecated, reason = "it lacks only post-quantum key exchange")]
        rustls::crypto::ring::default_provider().install_default().ok();
        let http = Client::builder().timeout(REQUEST).build().map_err(failed)?;
        Ok(Some(Self { url: url.trim_end_matches('/').to_owned(), http }))
    }

    /// Looks first, so that a principal that may not register can use a schema that is there.
    pub fn id_of(&self, subject: &str, schema: &str) -> Result<u32, Error> {
        for path in ["", "/versions"] {
            let request = self.http.post(format!("{}/subjects/{subject}{path}", self.url));
            let request = request.header(CONTENT_TYPE, "application/vnd.schemaregistry.v1+json");
            if let Some(Entry { id: Some(id), .. }) = call(request.json(&json!({ "schema": schema })))? {
                return Ok(id);
            }
        }
        Err(Error::Registry(format!("it gave no id for {subject}")))
    }

    /// The text of a schema, or `None` if there is none. An outage is waited out, since a record that
    /// is good must not become a dead letter. `on_wait` is called after each failure.
    pub fn schema(&self, id: u32, on_wait: impl Fn()) -> Option<String> {
        loop {
            match call(self.http.get(format!("{}/schemas/ids/{}", self.url, id.cast_signed()))) {
                Ok(entry) => return entry?.schema,
                Err(error) => tracing::warn!("{error}; trying again"),
            }
            on_wait();
            std::thread::sleep(Duration::from_secs(1));
        }
    }
}

fn call(request: RequestBuilder) -> Result<Option<Entry>, Error> {
    let response = request.send().map_err(failed)?;
    match response.status() {
        StatusCode::NOT_FOUND => Ok(None),
        StatusCode::CONFLICT => {
            Err(Error::Registry("it holds a schema that ours is not compatible with".into()))
        }
        _ => response.error_for_status().and_then(|response| response.json()).map(Some).map_err(failed),
    }
}

fn failed(error: reqwest::Error) -> Error {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
    Error::Registry(causes.map(ToString::to_string).collect::<Vec<_>>().join(": "))
}
