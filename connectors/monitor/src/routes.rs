//! `/livez`, `/readyz` and `/metrics`.

use std::io;
use std::net::TcpListener;
use std::sync::{Arc, OnceLock};

use adaparl_runtime::status::Status;
use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::get;
use prometheus_client::encoding::prometheus_text::CONTENT_TYPE;
use tokio::runtime::Builder;

use crate::http::Serving;
use crate::scrape;

/// Empty while the process starts.
type Stages = Arc<OnceLock<Vec<Arc<Status>>>>;

/// Answers probes and scrapes until it is dropped, on a thread that no stage can hold up.
pub struct Monitor {
    stages: Stages,
    _serving: Serving,
}

impl Monitor {
    /// Until it is given its stages, the process is alive and not ready.
    pub fn start(listener: TcpListener) -> io::Result<Self> {
        let stages = Stages::default();
        let router = Router::new()
            .route("/livez", get(alive))
            .route("/readyz", get(ready))
            .route("/metrics", get(metrics))
            .fallback(async || (StatusCode::NOT_FOUND, "the routes are /livez, /readyz and /metrics\n"))
            .with_state(Arc::clone(&stages));
        let mut runtime = Builder::new_multi_thread();
        let serving = Serving::start(listener, router, runtime.worker_threads(1).thread_name("monitor"))?;
        Ok(Self { stages, _serving: serving })
    }

    /// Names all of the process's stages. Only the first call counts.
    pub fn watch(&self, stages: impl IntoIterator<Item = Arc<Status>>) {
        self.stages.get_or_init(|| stages.into_iter().collect());
    }
}

async fn alive(State(stages): State<Stages>) -> (StatusCode, String) {
    verdict(&known(&stages), "stuck", Status::is_alive)
}

async fn ready(State(stages): State<Stages>) -> (StatusCode, String) {
    match &known(&stages)[..] {
        [] => (StatusCode::SERVICE_UNAVAILABLE, "starting\n".to_owned()),
        stages => verdict(stages, "not ready", Status::is_ready),
    }
}

async fn metrics(State(stages): State<Stages>) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, CONTENT_TYPE)], scrape::text(&known(&stages)))
}

fn known(stages: &Stages) -> Vec<Arc<Status>> {
    stages.get().into_iter().flatten().filter(|stage| !stage.is_dormant()).cloned().collect()
}

fn verdict(stages: &[Arc<Status>], fault: &str, is_well: fn(&Status) -> bool) -> (StatusCode, String) {
    let ill: Vec<_> =
        stages.iter().filter(|stage| !is_well(stage.as_ref())).map(|stage| stage.name()).collect();
    if ill.is_empty() {
        return (StatusCode::OK, "ok\n".to_owned());
    }
    (StatusCode::SERVICE_UNAVAILABLE, format!("{fault}: {}\n", ill.join(", ")))
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::net::TcpStream;
    use std::time::Duration;

    use adaparl_runtime::status::Component;

    use super::*;

    fn working(component: Component, patience: Duration) -> Arc<Status> {
        let status = Status::new(component);
        status.new_pulse(patience);
        status.set_working(true);
        Arc::new(status)
    }

    #[test]
    fn a_starting_process_is_only_alive_and_one_stuck_stage_ends_that() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let answers = |path: &str, status: &str, ending: &str| {
            let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), String::new());
            write!(stream, "GET {path} HTTP/1.0\r\n\r\n").unwrap();
            stream.read_to_string(&mut answer).unwrap();
            assert!(answer[9..].starts_with(status) && answer.ends_with(ending), "{answer}");
        };
        let monitor = Monitor::start(listener).unwrap();
        answers("/livez", "200", "ok\n");
        answers("/readyz", "503", "starting\n");

        let stages = [(Component::Infer, Duration::from_secs(3600)), (Component::Decide, Duration::ZERO)];
        monitor.watch(stages.map(|(component, patience)| working(component, patience)));
        answers("/livez", "503", "stuck: decide\n");
        answers("/readyz", "503", "not ready: decide\n");
        answers("/metrics", "200", "adaparl_repeats_total{stage=\"decide\"} 0\n");
    }
}
