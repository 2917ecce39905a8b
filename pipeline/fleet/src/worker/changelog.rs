//! Reads one partition of a stage's changelog to its end. As in Kafka Streams, the changelog is a compacted topic
//! from which the users' state is restored.

use adaparl_kafka::{Error, Scanner, headers};
use adaparl_schemas::SmolStr;

use super::Plan;
use super::bookmark::{self, Bookmark};
use super::rules::{self, Rules};
use crate::erasure::Ledger;

/// What a changelog partition holds, apart from the snapshots themselves.
pub struct Changelog {
    pub plan: Plan,
    pub number: i32,
    pub mark: Option<Bookmark>,
    /// The bookmark's own timestamp.
    pub marked_at: Option<i64>,
    pub rules: Option<Rules>,
    pub erasures: Ledger,
    /// The epoch and the input offset of each user's last snapshot.
    saved: foldhash::HashMap<SmolStr, (i64, i64)>,
}

impl Changelog {
    /// Reads the partition, and hands each snapshot and tombstone to `restore`, which returns whether it wants that
    /// user. The result is incomplete if `is_wanted` has turned false.
    pub fn read(
        scanner: &Scanner,
        (plan, number): (Plan, i32),
        is_wanted: impl Fn() -> bool,
        mut restore: impl FnMut(&[u8], Option<&[u8]>) -> Result<bool, Error>,
    ) -> Result<Self, Error> {
        let (erasures, saved) = Default::default();
        let mut log = Self { plan, number, mark: None, marked_at: None, rules: None, erasures, saved };
        scanner.scan(plan.changelog, number, is_wanted, |message| {
            match (message.key().unwrap_or_default(), message.payload()) {
                _ if log.erasures.take(message) => {}
                (bookmark::KEY, Some(json)) => {
                    (log.mark, log.marked_at) = (Some(Bookmark::read(json)?), message.timestamp());
                }
                (rules::KEY, Some(json)) => log.rules = Some(Rules::read(json)?),
                (user, snapshot) => {
                    if let (true, Ok(user)) = (restore(user, snapshot)?, str::from_utf8(user)) {
                        let at = || message.header(headers::INPUT).and_then(Bookmark::read_header);
                        match snapshot {
                            Some(_) => log.saved.insert(user.into(), at().unwrap_or_default()),
                            None => log.saved.remove(user),
                        };
                    }
                }
            }
            Ok(())
        })?;
        scanner.rest()?;
        Ok(log)
    }

    /// For each wanted user, the first input offset that their snapshot does not reflect.
    pub fn take_offsets(&mut self) -> foldhash::HashMap<SmolStr, i64> {
        let epoch = self.mark.map(|mark| mark.epoch);
        let saved = std::mem::take(&mut self.saved).into_iter();
        saved.map(|(user, (own, offset))| (user, if Some(own) == epoch { offset } else { 0 })).collect()
    }
}
