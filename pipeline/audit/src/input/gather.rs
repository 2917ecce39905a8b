//! Hands over each user as soon as their rows are all there, and leaves to the sorter what memory cannot hold.

use std::collections::HashMap;
use std::mem::{replace, take};
use std::ops::Range;

use adaparl_files::sort::{Sorted, Sorter};
use adaparl_schemas::SmolStr;

use crate::log::{Fact, MAX_ROWS, Rows, Sent};
use crate::{Account, Error, LeftOut};

/// Past this many waiting rows, all move to the sorter. They take some 150 MB at most.
const WAITING_ROWS: usize = 2_000_000;

/// The sorter takes a user's rows this many at a time, which costs far less than singly.
const CHUNK_ROWS: usize = 256;

type Chunk = (Vec<Sent>, Vec<Fact>);

/// Takes a user's rows, and the number of users known.
type Whole<'a> = dyn FnMut(Rows, usize) -> Result<(), Error> + 'a;

struct Pending {
    log: Rows,
    is_wanted: bool,
    /// The rows still to come, if they were counted.
    expected: Option<u64>,
    kept: usize,
    has_spilled: bool,
}

pub(super) struct Gather<'a> {
    wanted: &'a mut dyn FnMut(&str) -> bool,
    whole: &'a mut Whole<'a>,
    users: Vec<Pending>,
    numbers: HashMap<SmolStr, usize>,
    /// The user of the last row, who mostly has the next one too.
    last: usize,
    users_wanted: usize,
    period: Range<i64>,
    /// The wanted users' rows: all, those that lack a value, and those outside the period.
    rows: u64,
    incomplete: u64,
    outside: u64,
    waiting: usize,
    waiting_limit: usize,
    sorter: Option<Sorter<Chunk>>,
}

impl<'a> Gather<'a> {
    pub fn new(
        period: Range<i64>,
        wanted: &'a mut dyn FnMut(&str) -> bool,
        whole: &'a mut Whole<'a>,
    ) -> Self {
        Self {
            wanted,
            whole,
            users: Vec::new(),
            numbers: HashMap::new(),
            last: 0,
            users_wanted: 0,
            period,
            rows: 0,
            incomplete: 0,
            outside: 0,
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
        if pending.is_wanted {
            self.rows += 1;
            self.incomplete += u64::from(time.is_none());
            self.outside += u64::from(time != wanted);
        }
        if let Some(time) = wanted.filter(|_| pending.is_wanted) {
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

    pub fn finish(mut self) -> Result<Account, Error> {
        let spilled = self.sorter.take().map(Sorter::finish).transpose()?;
        (0..self.users.len()).try_for_each(|number| self.hand_over(number, spilled.as_ref()))?;
        let parts = [
            (
                "Rows that lack a time, an action or a state",
                self.incomplete,
                "Give the windows as adaparl wrote them.",
            ),
            ("Rows outside --from and --to", self.outside, ""),
        ];
        let parts = parts.into_iter().filter(|(_, rows, _)| *rows > 0).map(|(what, rows, remedy)| LeftOut {
            what: what.to_owned(),
            rows,
            remedy: remedy.to_owned(),
            material: !remedy.is_empty(),
        });
        Ok(Account { columns: Vec::new(), rows_read: self.rows, left_out: parts.collect() })
    }

    fn number(&mut self, user: &str) -> usize {
        if self.users.get(self.last).is_none_or(|last| last.log.user != user) {
            self.last = *self.numbers.entry(user.into()).or_insert_with(|| {
                let is_wanted = (self.wanted)(user);
                self.users_wanted += usize::from(is_wanted);
                let log = Rows::new(user.into());
                self.users.push(Pending { log, is_wanted, expected: None, kept: 0, has_spilled: false });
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
            (self.whole)(log, self.users_wanted)?;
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
        let (mut logs, mut everyone) = (Vec::new(), |_: &str| true);
        let mut keep = |log, _| {
            logs.push(log);
            Ok(())
        };
        let mut gather = Gather { waiting_limit: 7, ..Gather::new(0..100, &mut everyone, &mut keep) };
        for time in 0..100 {
            let user = ["a", "b", "c"][time as usize % 3];
            let fill = |log: &mut Rows, time| {
                log.sent.push(Sent { time, action: Act::Number(1.0) });
                log.facts.push(Fact { time, ..Fact::default() });
                Ok(())
            };
            gather.add(user, Some(time), fill).unwrap();
            assert!(gather.waiting <= 7);
        }
        gather.finish().unwrap();
        let times: Vec<i64> = logs[1].sent.iter().map(|sent| sent.time).collect();
        assert_eq!(times, (1..100).step_by(3).collect::<Vec<_>>());
        assert_eq!(logs.iter().map(|log| log.facts.len()).collect::<Vec<_>>(), [34, 33, 33]);
    }
}
