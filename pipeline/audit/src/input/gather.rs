//! Hands over each user as soon as their rows are all there, and leaves to the sorter what memory cannot hold.

use std::collections::HashMap;
use std::mem::{replace, take};

use adaparl_files::sort::{Sorted, Sorter};
use adaparl_schemas::SmolStr;

use crate::log::{Fact, MAX_ROWS, Rows, Sent};
use crate::{Error, Options};

/// Past this many waiting rows, all move to the sorter. They take some 150 MB at most.
const WAITING_ROWS: usize = 2_000_000;

/// The sorter takes a user's rows this many at a time, which costs far less than singly.
const CHUNK_ROWS: usize = 256;

type Chunk = (Vec<Sent>, Vec<Fact>);

struct Pending {
    log: Rows,
    in_shard: bool,
    /// The rows still to come, if they were counted.
    expected: Option<u64>,
    kept: usize,
    has_spilled: bool,
}

pub(super) struct Gather<'a> {
    options: &'a Options,
    whole: &'a mut dyn FnMut(Rows, usize),
    users: Vec<Pending>,
    numbers: HashMap<SmolStr, usize>,
    /// The user of the last row, who mostly has the next one too.
    last: usize,
    users_in_shard: usize,
    period: std::ops::Range<i64>,
    rows_seen: u64,
    rows_in_period: u64,
    waiting: usize,
    waiting_limit: usize,
    sorter: Option<Sorter<Chunk>>,
}

impl<'a> Gather<'a> {
    pub fn new(options: &'a Options, whole: &'a mut dyn FnMut(Rows, usize)) -> Self {
        let millis = |instant: Option<jiff::Timestamp>, open| instant.map_or(open, |at| at.as_millisecond());
        Self {
            options,
            whole,
            users: Vec::new(),
            numbers: HashMap::new(),
            last: 0,
            users_in_shard: 0,
            period: millis(options.from, i64::MIN)..millis(options.to, i64::MAX),
            rows_seen: 0,
            rows_in_period: 0,
            waiting: 0,
            waiting_limit: WAITING_ROWS,
            sorter: None,
        }
    }

    /// Announces a row. If any is announced, all must be, before the first is added.
    pub fn expect(&mut self, user: &str) {
        let number = self.number(user);
        *self.users[number].expected.get_or_insert(0) += 1;
    }

    /// Adds a row, unless it has no time: `fill` puts it in the user's log, if it is wanted.
    pub fn add(
        &mut self,
        user: &str,
        time: Option<i64>,
        fill: impl FnOnce(&mut Rows, i64) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let number = self.number(user);
        let (pending, wanted) = (&mut self.users[number], time.filter(|time| self.period.contains(time)));
        self.rows_seen += u64::from(time.is_some());
        self.rows_in_period += u64::from(wanted.is_some());
        if let Some(time) = wanted.filter(|_| pending.in_shard) {
            let before = pending.log.rows();
            fill(&mut pending.log, time)?;
            pending.kept += pending.log.rows() - before;
            self.waiting += pending.log.rows() - before;
            if pending.kept > 2 * MAX_ROWS {
                return Err(Error::TooMany { what: "rows", limit: MAX_ROWS });
            }
        }
        pending.expected = pending.expected.and_then(|rows| rows.checked_sub(1));
        if pending.expected == Some(0) && !pending.has_spilled {
            self.hand_over(number, None)?;
        }
        if self.waiting > self.waiting_limit { self.spill() } else { Ok(()) }
    }

    pub fn finish(mut self) -> Result<(), Error> {
        match (self.rows_seen, self.rows_in_period) {
            (0, _) => Err(Error::NoRows("no row has a time, an action and a state")),
            (_, 0) => Err(Error::NoRows("no row lies between --from and --to")),
            _ => {
                let spilled = self.sorter.take().map(Sorter::finish).transpose()?;
                (0..self.users.len()).try_for_each(|number| self.hand_over(number, spilled.as_ref()))
            }
        }
    }

    fn number(&mut self, user: &str) -> usize {
        if self.users.get(self.last).is_none_or(|last| last.log.user != user) {
            self.last = *self.numbers.entry(user.into()).or_insert_with(|| {
                let in_shard = self.options.shard.is_none_or(|shard| shard.holds(user));
                self.users_in_shard += usize::from(in_shard);
                let log = Rows::new(user.into());
                self.users.push(Pending { log, in_shard, expected: None, kept: 0, has_spilled: false });
                self.users.len() - 1
            });
        }
        self.last
    }

    fn spill(&mut self) -> Result<(), Error> {
        let sorter = match &mut self.sorter {
            Some(sorter) => sorter,
            none => none.insert(Sorter::new()?),
        };
        for (number, Pending { log, has_spilled, .. }) in (0..).zip(&mut self.users) {
            *has_spilled |= log.rows() > 0;
            for sent in take(&mut log.sent).chunks(CHUNK_ROWS) {
                sorter.push(number, 0, &(sent.to_vec(), Vec::new()))?;
            }
            for facts in take(&mut log.facts).chunks(CHUNK_ROWS) {
                sorter.push(number, 0, &(Vec::new(), facts.to_vec()))?;
            }
        }
        self.waiting = 0;
        Ok(())
    }

    fn hand_over(&mut self, number: usize, spilled: Option<&Sorted<Chunk>>) -> Result<(), Error> {
        let pending = &mut self.users[number];
        let empty = Rows::new(pending.log.user.clone());
        let mut log = replace(&mut pending.log, empty);
        self.waiting -= log.rows();
        let mut earlier = Chunk::default();
        for chunk in spilled.into_iter().flat_map(|spilled| spilled.of_user(number as u32)) {
            let (_, (sent, facts)) = chunk?;
            earlier.0.extend(sent);
            earlier.1.extend(facts);
        }
        log.sent.splice(..0, earlier.0);
        log.facts.splice(..0, earlier.1);
        if log.rows() > 0 {
            (self.whole)(log, self.users_in_shard);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::log::Act;

    #[test]
    fn interleaved_rows_come_back_whole_and_in_order_from_the_temporary_file() {
        let (options, mut logs) = (Options::default(), Vec::new());
        let mut keep = |log, _| logs.push(log);
        let mut gather = Gather { waiting_limit: 7, ..Gather::new(&options, &mut keep) };
        for time in 0..100 {
            let user = ["a", "b", "c"][time as usize % 3];
            gather.add(user, Some(time), |log, time| log.push_both(time, Act::Number(1.0), user)).unwrap();
            assert!(gather.waiting <= 7);
        }
        gather.finish().unwrap();
        let times: Vec<i64> = logs[1].sent.iter().map(|sent| sent.time).collect();
        assert_eq!(times, (1..100).step_by(3).collect::<Vec<_>>());
        assert_eq!(logs.iter().map(|log| log.facts.len()).collect::<Vec<_>>(), [34, 33, 33]);
    }
}
