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
pub(super) struct Gate {
    known: HashSet<blake3::Hash>,
    doors: Vec<Option<Door>>,
    interval: Duration,
}

struct Door {
    token: blake3::Hash,
    /// When the requests so far would have ended, had they come at the lasting rate.
    caught_up: Mutex<Instant>,
    open_requests: Arc<Semaphore>,
}

impl Gate {
    pub fn new(homes: &Homes, per_second: NonZeroU32) -> Result<Option<Self>, BadConfig> {
        let door = |home: &Home| {
            let token = token(home).map_err(|bad| bad.under(&format!("homes.{}", home.name)))?;
            Ok(token.map(|token| Door {
                token,
                caught_up: Mutex::new(Instant::now()),
                open_requests: Arc::new(Semaphore::new(MAX_OPEN_REQUESTS)),
            }))
        };
        let doors: Vec<_> = homes.all().iter().map(door).collect::<Result<_, BadConfig>>()?;
        let known: HashSet<_> = doors.iter().flatten().map(|door| door.token).collect();
        Ok((!known.is_empty()).then(|| Self {
            known,
            doors,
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
        let door = self.doors[index].as_ref().filter(|door| door.token == token).ok_or(Refusal::OtherHome)?;

        let (now, mut caught_up) =
            (Instant::now(), door.caught_up.lock().unwrap_or_else(PoisonError::into_inner));
        let next = now.max(*caught_up) + self.interval;
        if next > now + BURST {
            return Err(Refusal::TooFast);
        }
        *caught_up = next;
        Ok((index, Arc::clone(&door.open_requests).try_acquire_owned().map_err(|_| Refusal::TooFast)?))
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
