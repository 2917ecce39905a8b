//! Who may post for which home, and how often.

use std::collections::HashSet;
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::config::Home;
use crate::sense::Refusal;
use crate::service::secret;
use crate::{BadConfig, Homes};

const MIN_TOKEN_BYTES: usize = 16;
/// A home may send this much of its rate at once.
const BURST: Duration = Duration::from_secs(10);
/// The requests that one home may have under way, so that it cannot take up the whole server.
const MAX_OPEN_REQUESTS: usize = 8;

/// Tokens are kept as hashes, so the time that a comparison takes tells nothing about them.
pub(super) struct Admission {
    known: HashSet<blake3::Hash>,
    homes: Vec<Option<HomeLimits>>,
    interval: Duration,
}

struct HomeLimits {
    token: blake3::Hash,
    /// The rate is limited by the generic cell rate algorithm (GCRA). This is its theoretical arrival time.
    arrival: Mutex<Instant>,
    open_requests: Arc<Semaphore>,
}

impl Admission {
    pub fn new(homes: &Homes, per_second: NonZeroU32) -> Result<Option<Self>, BadConfig> {
        let limits = |home: &Home| {
            let token = token(home).map_err(|bad| bad.under(&format!("homes.{}", home.name)))?;
            Ok(token.map(|token| HomeLimits {
                token,
                arrival: Mutex::new(Instant::now()),
                open_requests: Arc::new(Semaphore::new(MAX_OPEN_REQUESTS)),
            }))
        };
        let homes: Vec<_> = homes.all().iter().map(limits).collect::<Result<_, BadConfig>>()?;
        let known: HashSet<_> = homes.iter().flatten().map(|limits| limits.token).collect();
        Ok((!known.is_empty()).then(|| Self {
            known,
            homes,
            interval: Duration::from_secs(1) / per_second.get(),
        }))
    }

    /// Lets a request for the home with this index in. A home that does not exist looks like another's.
    pub fn admit(
        &self,
        authorization: Option<&str>,
        home: Option<usize>,
    ) -> Result<(usize, OwnedSemaphorePermit), Refusal> {
        let bearer = authorization.and_then(|header| header.split_once(' '));
        let bearer = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let token = bearer.map(|(_, token)| blake3::hash(token.trim().as_bytes()));
        let token = token.filter(|token| self.known.contains(token)).ok_or(Refusal::NoToken)?;
        let index = home.ok_or(Refusal::OtherHome)?;
        let limits =
            self.homes[index].as_ref().filter(|limits| limits.token == token).ok_or(Refusal::OtherHome)?;

        let (now, mut arrival) =
            (Instant::now(), limits.arrival.lock().unwrap_or_else(PoisonError::into_inner));
        let next = now.max(*arrival) + self.interval;
        if next > now + BURST {
            return Err(Refusal::TooFast);
        }
        *arrival = next;
        Ok((index, Arc::clone(&limits.open_requests).try_acquire_owned().map_err(|_| Refusal::TooFast)?))
    }
}

fn token(home: &Home) -> Result<Option<blake3::Hash>, BadConfig> {
    let (key, token) = match (&home.config.token_file, &home.config.token_env) {
        (Some(path), _) => ("token_file", secret::read_line("token_file", path)?),
        (_, Some(variable)) => {
            // Not quoted, since a token may have been written here by mistake.
            let unset = |_| BadConfig::new("token_env", "names an environment variable that is not set");
            ("token_env", std::env::var(variable).map_err(unset)?)
        }
        _ => return Ok(None),
    };
    let token = token.trim();
    let usable = token.len() >= MIN_TOKEN_BYTES && token.bytes().all(|byte| byte.is_ascii_graphic());
    let problem = format_args!(
        "must hold a token of {MIN_TOKEN_BYTES} or more characters, as `openssl rand -hex 32` prints"
    );
    BadConfig::unless(usable, key, problem).map(|()| Some(blake3::hash(token.as_bytes())))
}
