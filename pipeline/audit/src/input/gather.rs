//! Sorts rows of many users, in any order, into one log for each, in bounded memory.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::mem::take;

use adaparl_schemas::SmolStr;

use crate::log::{Fact, Log, MAX_ROWS, Sent};
use crate::{Error, Options};

/// Past this many waiting rows, all move to a temporary file. They take some 150 MB at most.
const WAITING_ROWS: usize = 2_000_000;

struct Pending {
    log: Log,
    in_shard: bool,
    /// The rows still to come, if they were counted.
    expected: Option<u64>,
    kept: usize,
    /// Where the log's earlier rows lie in the temporary file, and their length in bytes.
    set_aside: Vec<(u64, usize)>,
}

pub(super) struct Gather<'a> {
    options: &'a Options,
    whole: &'a mut dyn FnMut(Log, usize),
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
    /// It has no name, so the private rows in it are gone with the process.
    temporary: Option<File>,
}

impl<'a> Gather<'a> {
    pub fn new(options: &'a Options, whole: &'a mut dyn FnMut(Log, usize)) -> Self {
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
            temporary: None,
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
        fill: impl FnOnce(&mut Log, i64) -> Result<(), Error>,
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
        if pending.expected == Some(0) {
            self.hand_over(number).map_err(Error::Temporary)?;
        }
        if self.waiting > self.waiting_limit { self.set_aside().map_err(Error::Temporary) } else { Ok(()) }
    }

    pub fn finish(mut self) -> Result<(), Error> {
        match (self.rows_seen, self.rows_in_period) {
            (0, _) => Err(Error::NoRows("no row has a time, an action and a state")),
            (_, 0) => Err(Error::NoRows("no row lies between --from and --to")),
            _ => {
                (0..self.users.len()).try_for_each(|number| self.hand_over(number)).map_err(Error::Temporary)
            }
        }
    }

    fn number(&mut self, user: &str) -> usize {
        if self.users.get(self.last).is_none_or(|last| last.log.user != user) {
            self.last = *self.numbers.entry(user.into()).or_insert_with(|| {
                let in_shard = self.options.shard.is_none_or(|shard| shard.holds(user));
                self.users_in_shard += usize::from(in_shard);
                let log = Log::new(user.into());
                self.users.push(Pending { log, in_shard, expected: None, kept: 0, set_aside: Vec::new() });
                self.users.len() - 1
            });
        }
        self.last
    }

    fn set_aside(&mut self) -> io::Result<()> {
        let file = match &mut self.temporary {
            Some(file) => file,
            none => none.insert(tempfile::tempfile()?),
        };
        let mut offset = file.seek(SeekFrom::End(0))?;
        let mut file = io::BufWriter::new(file);
        for Pending { log, set_aside, .. } in self.users.iter_mut().filter(|user| user.log.rows() > 0) {
            let bytes = postcard::to_stdvec(&(take(&mut log.sent), take(&mut log.facts)))
                .map_err(io::Error::other)?;
            file.write_all(&bytes)?;
            set_aside.push((offset, bytes.len()));
            offset += bytes.len() as u64;
        }
        self.waiting = 0;
        file.flush()
    }

    fn hand_over(&mut self, number: usize) -> io::Result<()> {
        let pending = &mut self.users[number];
        let empty = Log::new(pending.log.user.clone());
        let mut log = std::mem::replace(&mut pending.log, empty);
        self.waiting -= log.rows();
        if let Some(file) = &mut self.temporary {
            let (mut sent, mut facts) = (Vec::new(), Vec::new());
            for (offset, length) in take(&mut pending.set_aside) {
                let mut bytes = vec![0; length];
                file.seek(SeekFrom::Start(offset))?;
                file.read_exact(&mut bytes)?;
                let earlier: (Vec<Sent>, Vec<Fact>) =
                    postcard::from_bytes(&bytes).map_err(io::Error::other)?;
                sent.extend(earlier.0);
                facts.extend(earlier.1);
            }
            log.sent.splice(..0, sent);
            log.facts.splice(..0, facts);
        }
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
