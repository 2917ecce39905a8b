//! One partition's way into its stream of the archive: the rows that wait, and the offsets.

use std::time::{Duration, Instant};

use adaparl_kafka::{Error, Scanner, Stamp, Topic};
use adaparl_windows::{Archive, Error as ArchiveError, Maintenance, Partition, Position, Row, Stream};

use super::erasures::Erasures;
use super::progress::Progress;
use super::upgrade::move_to_decisions;

/// Progress is reported again this often, since a report can be lost.
const REPORT_INTERVAL: Duration = Duration::from_secs(5);

/// A stale writer that dies in a write leaves a file, which may hold an erased user's rows.
const SWEEP_INTERVAL: Duration = Duration::from_secs(600);

/// After any error it must be dropped, and opened again.
pub struct Feed<R> {
    partition: i32,
    stream: Stream<R>,
    /// How far the topic has been read.
    pub position: Position,
    pub is_flowing: bool,
    /// The rows that wait for their file, with their offsets.
    rows: Vec<(i64, R)>,
    waiting_since: Option<Instant>,
    /// The last erasure that the stream has been given, once it has been given any that there are.
    given: Option<Option<Stamp>>,
    progress: Progress,
    reported: Option<(Instant, i64, Progress)>,
    swept: Instant,
}

impl<R: Row> Feed<R> {
    pub fn open(
        archive: &Archive,
        location: &str,
        scanner: &Scanner,
        erasures: &mut Erasures,
        partition: Partition,
    ) -> Result<Self, Error> {
        let number = partition.number;
        let mut stream = archive.partition(&scanner.cluster.config.prefix, partition)?;
        erasures.recall(scanner, number)?;
        if stream.is_in_action_topic() {
            check_against_topic(&mut stream, location, scanner, (Topic::Actions, number))?;
            move_to_decisions(&mut stream, scanner, erasures, number)?;
        }
        let first = check_against_topic(&mut stream, location, scanner, (Topic::Decisions, number))?;
        let stored = stream.position();
        let progress = Progress { locations: vec![location.to_owned()], ..Progress::default() };
        Ok(Self {
            partition: number,
            stream,
            position: Position { next_offset: stored.next_offset.max(first), ..stored },
            is_flowing: false,
            rows: Vec::new(),
            waiting_since: None,
            given: None,
            progress,
            reported: None,
            swept: Instant::now(),
        })
    }

    pub fn push(&mut self, Stamp { offset, timestamp }: Stamp, row: R) {
        self.rows.push((offset, row));
        self.reach(offset + 1);
        (self.position.rows_end, self.position.last_timestamp) = (offset + 1, timestamp);
    }

    /// Passing markers is worth a write too: once retention took them, they could not be told from rows.
    pub fn reach(&mut self, offset: i64) {
        if offset > self.position.next_offset {
            self.position.next_offset = offset;
            self.waiting_since.get_or_insert_with(Instant::now);
        }
    }

    pub fn waiting_rows(&self) -> usize {
        self.rows.len()
    }

    pub fn has_waited(&self, wait: Duration) -> bool {
        self.waiting_since.is_some_and(|since| since.elapsed() >= wait)
    }

    /// Writes the waiting rows. `erasures` must have caught up since the last of them was read.
    pub fn write(&mut self, erasures: &Erasures) -> Result<(), Error> {
        self.erase(erasures)?;
        if self.waiting_since.take().is_some() {
            let rows = std::mem::take(&mut self.rows);
            self.stream.persist(|stream| stream.append(&rows, self.position))?;
        }
        Ok(())
    }

    pub fn erase(&mut self, erasures: &Erasures) -> Result<(), Error> {
        if self.given != Some(erasures.last) {
            self.stream.persist(|stream| {
                stream.erase(erasures.of(self.partition).map(|(hash, ends)| (hash, ends.decisions_end)))
            })?;
            self.given = Some(erasures.last);
        }
        if self.progress.erased_through != erasures.last && !self.stream.is_erasing() {
            self.progress.unerased_files = self.stream.unerased_files()?.len();
            self.progress.erased_through = erasures.last;
        }
        Ok(())
    }

    /// Does one piece of erasure or compaction, and says whether there was any.
    pub fn maintain(&mut self, maintenance: &Maintenance) -> Result<bool, Error> {
        if self.swept.elapsed() >= SWEEP_INTERVAL {
            self.swept = Instant::now();
            self.stream.persist(Stream::sweep)?;
        }
        Ok(self.stream.persist(|stream| stream.maintain(maintenance))?)
    }

    pub fn is_erasing(&self) -> bool {
        self.stream.is_erasing()
    }

    /// The offset and the note to commit for the group, when it is time to.
    pub fn news(&mut self) -> Option<(i64, String)> {
        self.progress.next_offset = self.stream.position().next_offset;
        let offset = self.rows.first().map_or(self.position.next_offset, |(offset, _)| *offset);
        let is_known = |(when, told, progress): &(Instant, i64, Progress)| {
            (*told, progress) == (offset, &self.progress) && when.elapsed() < REPORT_INTERVAL
        };
        if self.reported.as_ref().is_some_and(is_known) {
            return None;
        }
        self.reported = Some((Instant::now(), offset, self.progress.clone()));
        Some((offset, self.progress.text()))
    }
}

/// Refuses a topic that was made anew, and records what retention took as a gap. Gives the partition's first
/// offset.
fn check_against_topic<R: Row>(
    stream: &mut Stream<R>,
    location: &str,
    scanner: &Scanner,
    (topic, number): (Topic, i32),
) -> Result<i64, Error> {
    let (first, end) = scanner.cluster.span(topic, number)?;
    let stored = stream.position();
    let name = format!("partition {number} of {}", scanner.cluster.config.topic(topic));
    if stored.next_offset > end || !has_last_row(scanner, (topic, number), stored, first)? {
        let problem = format!(
            "{location} holds records that {name} never had, so the topic has been made anew: give new topics a new --out"
        );
        return Err(ArchiveError::WrongArchive(problem).into());
    }
    let (committed, note) = scanner.committed(topic, number)?.unwrap_or_default();
    let told = Progress::read(&note);
    // Retention may have taken only markers, which this archive's last writer had read past.
    let is_ours = told.locations.last().map_or(stored.next_offset > 0, |last| last == location);
    if stored.next_offset < first
        && !(is_ours && committed >= first && told.next_offset == stored.next_offset)
    {
        let cause = format!(
            "offsets {} to {first} of {name} were deleted before they were archived",
            stored.next_offset
        );
        tracing::error!("{cause}. The archive records the gap, and goes on");
        stream.skip_to(first, cause)?;
    }
    Ok(first)
}

/// Whether the topic has the stream's last row where the stream says, unless that cannot be told.
fn has_last_row(
    scanner: &Scanner,
    (topic, partition): (Topic, i32),
    stored: Position,
    first: i64,
) -> Result<bool, Error> {
    let last = Stamp { offset: stored.rows_end - 1, timestamp: stored.last_timestamp };
    if last.timestamp.is_none() || last.offset < first {
        return Ok(true);
    }
    let found = scanner.find(topic, partition, last.offset, |_| true)?;
    Ok(found == Some(last) || scanner.cluster.span(topic, partition)?.0 > last.offset)
}
