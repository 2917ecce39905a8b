//! The two routes. Each turns a body into events, and answers once the sensor log has them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use adaparl_edge::preferences::Preferences;
use adaparl_runtime::SensorLog;
use adaparl_runtime::status::Metric;
use adaparl_schemas::{Event, SensorEvent};
use axum::body::HttpBody;
use axum::extract::{DefaultBodyLimit, FromRequest, Path, Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use serde_json::json;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::admission::Admission;
use super::appender::Appender;
use crate::config::Home;
use crate::sense::{BadBody, Posted, Refusal, read_holiday, read_posted};
use crate::service::{Site, now};

/// How long a request's body may take to arrive, and then the sensor log to take it.
const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_BODY_BYTES: usize = 1 << 20;
/// The bytes of all bodies that are read, or wait for the sensor log, at one time. A small one counts as the second.
const OPEN_BYTES: usize = 128 << 20;
const LEAST_BODY_BYTES: u64 = 16 << 10;
/// The most refused readings that an answer lists.
const MAX_LISTED: usize = 20;

struct Shared {
    site: Site,
    admission: Admission,
    log: Appender,
    bodies: Arc<Semaphore>,
}

/// A cause, and words for the sender.
struct Refused(Refusal, String);

impl From<Refusal> for Refused {
    fn from(cause: Refusal) -> Self {
        Self(cause, cause.to_string())
    }
}

pub(super) fn router(site: &Site, admission: Admission, log: &Arc<dyn SensorLog>) -> Router {
    let shared = Shared {
        site: site.clone(),
        admission,
        log: Appender::start(log),
        bodies: Arc::new(Semaphore::new(OPEN_BYTES)),
    };
    let elsewhere =
        json!({ "error": "the routes are POST /v1/homes/NAME/readings and POST /v1/homes/NAME/holiday" });
    Router::new()
        .route(
            "/v1/homes/{home}/readings",
            post(|shared, home, request| answer(shared, home, request, readings)),
        )
        .route(
            "/v1/homes/{home}/holiday",
            post(|shared, home, request| answer(shared, home, request, holiday)),
        )
        .fallback(async || (StatusCode::NOT_FOUND, Json(elsewhere)))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .with_state(Arc::new(shared))
}

/// What a route makes of a body.
type Read = fn(&Home, &[u8]) -> Result<Posted, Refused>;

fn readings(home: &Home, body: &[u8]) -> Result<Posted, Refused> {
    read_posted(home, body, now()).map_err(|bad| match bad {
        BadBody::Refused(cause) => cause.into(),
        bad => Refused(Refusal::Malformed, bad.to_string()),
    })
}

fn holiday(home: &Home, body: &[u8]) -> Result<Posted, Refused> {
    let refused = |cause: &dyn std::error::Error| Refused(Refusal::Malformed, cause.to_string());
    let keys = read_holiday(body, home, &home.zone, now()).map_err(|bad| refused(&bad))?;
    let change = Preferences::default().change(home.edge(), &keys).map_err(|bad| refused(&bad))?;
    let event = SensorEvent { user: home.name.clone(), time: now(), body: Event::Settings(Box::new(change)) };
    Ok(Posted { events: vec![event], refused: Vec::new() })
}

async fn answer(
    State(shared): State<Arc<Shared>>,
    Path(home): Path<String>,
    request: Request,
    read: Read,
) -> Response {
    take(&shared, &home, request, read).await.unwrap_or_else(|refused| {
        shared.site.refuse(refused.0);
        refused.into_response()
    })
}

async fn take(shared: &Shared, home: &str, request: Request, read: Read) -> Result<Response, Refused> {
    let Shared { site, admission, log, bodies } = shared;
    let authorization = request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
    let (home, own_permit) = admission.admit(&site.homes(), authorization, home)?;
    if request.body().size_hint().lower() > MAX_BODY_BYTES as u64 {
        return Err(Refusal::TooLarge.into());
    }
    let bytes = request.body().size_hint().upper().unwrap_or(MAX_BODY_BYTES as u64).max(LEAST_BODY_BYTES);
    let permit = Arc::clone(bodies).try_acquire_many_owned(bytes as u32).map_err(|_| Refusal::Unavailable)?;
    let body = timeout(TIMEOUT, axum::body::Bytes::from_request(request, &())).await;
    let body = body.map_err(|_| Refusal::TooSlow)?.map_err(|rejection| match rejection.status() {
        StatusCode::PAYLOAD_TOO_LARGE => Refusal::TooLarge,
        _ => Refusal::Malformed,
    })?;
    let Posted { events, refused } = read(&home, &body)?;
    drop(body);

    let (accepted, started) = (events.len(), Instant::now());
    if timeout(TIMEOUT, log.append(events, [permit, own_permit])).await != Ok(true) {
        site.status.add(Metric::CommitFailures, 1);
        return Err(Refusal::Unavailable.into());
    }
    site.status.commits.add(started);
    site.count_readings(accepted);
    refused.iter().for_each(|&(_, cause)| site.refuse(cause));

    let all_wrong = accepted == 0 && refused.iter().any(|&(_, cause)| cause != Refusal::Missing);
    let listed = refused
        .iter()
        .take(MAX_LISTED)
        .map(|(place, cause)| json!({ "reading": place, "cause": cause.to_string() }));
    let tally =
        json!({ "accepted": accepted, "refused": refused.len(), "causes": listed.collect::<Vec<_>>() });
    Ok((if all_wrong { StatusCode::UNPROCESSABLE_ENTITY } else { StatusCode::OK }, Json(tally))
        .into_response())
}

impl IntoResponse for Refused {
    fn into_response(self) -> Response {
        let (status, advice) = match self.0 {
            Refusal::NoToken => (StatusCode::UNAUTHORIZED, Some((header::WWW_AUTHENTICATE, "Bearer"))),
            Refusal::OtherHome => (StatusCode::FORBIDDEN, None),
            Refusal::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, None),
            Refusal::TooSlow => (StatusCode::REQUEST_TIMEOUT, None),
            Refusal::TooFast => (StatusCode::TOO_MANY_REQUESTS, Some((header::RETRY_AFTER, "1"))),
            Refusal::Unavailable => (StatusCode::SERVICE_UNAVAILABLE, Some((header::RETRY_AFTER, "5"))),
            _ => (StatusCode::BAD_REQUEST, None),
        };
        let mut response = (status, Json(json!({ "error": self.1 }))).into_response();
        response.headers_mut().extend(advice.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }
}
