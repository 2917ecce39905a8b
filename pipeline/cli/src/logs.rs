//! The log on standard error: its filter and its format.

use std::env;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::Result;
use tracing::Level;
use tracing_subscriber::EnvFilter;

use crate::exit::bad_input;

const FILTER: &str = "ADAPARL_LOG";
const FORMAT: &str = "ADAPARL_LOG_FORMAT";

static IS_JSON: AtomicBool = AtomicBool::new(false);

pub fn start() -> Result<()> {
    let given = |name, default: &str| {
        let text = env::var_os(name).filter(|text| !text.is_empty());
        text.map_or(default.to_owned(), |text| text.to_string_lossy().into_owned())
    };
    let filter =
        EnvFilter::try_new(given(FILTER, "info")).map_err(|error| bad_input(format!("{FILTER}: {error}")))?;
    // A report of a failed write would itself go to standard error, and panic there.
    let log = tracing_subscriber::fmt()
        .log_internal_errors(false)
        .with_env_filter(filter)
        .with_writer(std::io::stderr);
    match given(FORMAT, "text").to_lowercase().as_str() {
        "text" => log.init(),
        "json" => {
            log.json().flatten_event(true).init();
            IS_JSON.store(true, Relaxed);
            std::panic::set_hook(Box::new(|panic| fatal(panic)));
        }
        other => return Err(bad_input(format!("{FORMAT}: must be text or json, not {other:?}"))),
    }
    Ok(())
}

/// Says why the process ends, whatever the filter.
pub fn fatal(cause: impl std::fmt::Display) {
    if IS_JSON.load(Relaxed) && tracing::enabled!(Level::ERROR) {
        tracing::error!("{cause:#}");
    } else {
        eprintln!("error: {cause:#}");
    }
}
