//! Refused records: who is reported for them, and when they are the fault of a whole fleet.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use adaparl_edge::BadRecord;
use adaparl_schemas::MAX_NAME_BYTES;

const MINUTE: Duration = Duration::from_secs(60);
/// One user's refusals count for at most this part of the limit.
const SHARES: u32 = 10;
const MAX_REPORTS: usize = 1000;

/// Why a record was refused.
#[derive(Debug, Clone)]
pub struct Refusal {
    /// It holds no reading.
    pub reason: String,
    /// A wrong clock, a sensor with no role, a stranger or a full fleet, which no new release of a worker would mend.
    pub is_harmless: bool,
}

impl Refusal {
    /// One that counts towards the limit.
    pub fn new(reason: impl ToString) -> Self {
        Self { reason: reason.to_string(), is_harmless: false }
    }
}

impl From<BadRecord> for Refusal {
    fn from(bad: BadRecord) -> Self {
        let is_harmless = matches!(
            bad,
            BadRecord::Field { field: "time", .. } | BadRecord::NoRole(_) | BadRecord::NotEnrolled
        );
        Self { reason: bad.to_string(), is_harmless }
    }
}

/// One stage's refusals, and its circuit breaker.
pub struct Refusals {
    stage: &'static str,
    limit: u32,
    hasher: RandomState,
    /// Each user and reason is logged once: more would show when people move.
    reported: HashSet<u64>,
    minute: Option<Minute>,
}

struct Minute {
    began: Instant,
    by_user: HashMap<u64, u32>,
    /// Records with no user, each of which may be another's.
    anonymous: u64,
    counted: u64,
    /// The senders of good records, where those are noted, and how many good records had none.
    accepted: HashSet<u64>,
    accepted_anonymous: u64,
}

impl Refusals {
    /// `limit` is how many records a minute may be refused.
    pub fn new(stage: &'static str, limit: u32) -> Self {
        Self { stage, limit, hasher: RandomState::new(), reported: HashSet::new(), minute: None }
    }

    /// Notes the refusal of a record with this key, and says whether it is the first in a minute.
    pub fn note(&mut self, key: &[u8], refusal: &Refusal) -> bool {
        let user = str::from_utf8(key).ok().filter(|user| (1..=MAX_NAME_BYTES).contains(&user.len()));
        if let Some(user) = user
            && self.reported.len() < MAX_REPORTS
            && self.reported.insert(self.hasher.hash_one((user, &refusal.reason)))
        {
            tracing::warn!(?user, "{} sets aside a user's records: {}", self.stage, refusal.reason);
        }

        self.minute.take_if(|minute| minute.began.elapsed() >= MINUTE);
        let is_first = self.minute.is_none();
        let minute = self.minute.get_or_insert_with(|| Minute {
            began: Instant::now(),
            by_user: HashMap::new(),
            anonymous: 0,
            counted: 0,
            accepted: HashSet::new(),
            accepted_anonymous: 0,
        });
        match user {
            _ if refusal.is_harmless => {}
            Some(user) => {
                let own = minute.by_user.entry(self.hasher.hash_one(user)).or_default();
                *own = own.saturating_add(1);
                minute.counted += u64::from(*own <= (self.limit / SHARES).max(1));
            }
            None => (minute.anonymous, minute.counted) = (minute.anonymous + 1, minute.counted + 1),
        }
        is_first
    }

    /// Notes a good record with this key.
    pub fn note_accepted(&mut self, key: &[u8]) {
        match (&mut self.minute, key) {
            (None, _) => {}
            (Some(minute), []) => minute.accepted_anonymous += 1,
            (Some(minute), key) => drop(minute.accepted.insert(self.hasher.hash_one(key))),
        }
    }

    /// Whether this minute's refusals are past the limit, and from most of the stage's `users` or of its senders.
    pub fn are_fleet_wide(&self, users: u64) -> bool {
        self.minute.as_ref().is_some_and(|minute| {
            let senders = minute.by_user.len() as u64 + minute.anonymous;
            let accepted = minute.accepted.len() as u64 + minute.accepted_anonymous;
            minute.counted > self.limit.max(1).into() && 2 * senders > users && senders > accepted
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn trips(senders: u32, each: u32, refusal: &Refusal, users: u64) -> bool {
        let mut refusals = Refusals::new("infer", 1000);
        for sender in (0..senders).flat_map(|sender| std::iter::repeat_n(sender, each as usize)) {
            refusals.note(format!("home-{sender}").as_bytes(), refusal);
        }
        refusals.are_fleet_wide(users)
    }

    #[test]
    fn only_many_bad_records_from_most_users_stop_a_worker() {
        let bad = Refusal::new("value must be a number");
        assert!(!trips(1, 5000, &bad, 1));
        assert!(!trips(2000, 1, &bad, 100_000));
        assert!(trips(50, 100, &bad, 60));
        assert!(!trips(50, 100, &Refusal { is_harmless: true, ..bad }, 60));
    }
}
