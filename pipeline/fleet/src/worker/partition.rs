//! One partition that a worker owns: its users, and the outputs that they have made since the last commit.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::{Duration, Instant};

use adaparl_edge::{Counts, Outbox, Task};
use adaparl_kafka::producing::json;
use adaparl_kafka::{Message, Topic};
use adaparl_schemas::{Record, SensorEvent, SmolStr};

use super::bookmark::{Bookmark, Span};
use super::retries::SentActions;
use super::rules::StageSettings;
use super::snapshots::{MAX_FORCED_SNAPSHOTS, SnapshotSchedule};
use super::state::State;
use super::stored::Stored;

/// Kafka compacts only closed segments, and closes one only as it appends. So that an erased snapshot goes, an
/// idle partition writes its bookmark again, at intervals that double after each erasure or restore.
const REFRESH: RangeInclusive<Duration> = Duration::from_secs(2)..=Duration::from_secs(3600);

/// An outbox that has held more outputs than this is freed after the commit. A backlog may come one partition at a
/// time, and each would otherwise keep memory for a whole batch.
const KEPT_OUTPUTS: usize = 8192;

pub struct Partition {
    pub number: i32,
    pub task: Box<dyn Task>,
    /// The input's next offset.
    pub next: i64,
    /// The latest timestamp among the input so far, unless some was skipped since.
    pub input_time: Option<i64>,
    /// The last bookmark, or for a new partition what it starts from.
    last: Bookmark,
    snapshots: SnapshotSchedule,
    /// Whether the outbox has this commit's snapshots.
    is_prepared: bool,
    pub state: State,
    /// This worker's serialised rules, until they have been committed to the changelog.
    pub new_rules: Option<Vec<u8>>,
    /// When to commit even with no input, and how long after the last commit that is.
    refresh: Option<(Instant, Duration)>,
    is_refreshing: bool,
    /// The group's offset, as far as we know.
    pub committed: Option<i64>,
    pub is_flowing: bool,
    pub outbox: Outbox,
    pub diverted: Vec<Diverted>,
    /// Who has been erased, and when that was asked for.
    pub erased: BTreeMap<SmolStr, i64>,
    /// The actions of aborted transactions, which must be repeated when their input is processed again.
    pub aborted: SentActions,
    /// The settings that its task runs under.
    pub stage_settings: Arc<StageSettings>,
    pub last_action: Instant,
    counted: Counts,
}

/// An input record that the task did not get, on its way elsewhere.
pub struct Diverted {
    pub topic: Topic,
    pub partition: i32,
    pub key: Option<Vec<u8>>,
    pub value: Vec<u8>,
}

impl Diverted {
    /// A sensor event that was written to another partition than its user's, which is `home`.
    pub fn to_its_partition(message: &Message, home: i32) -> Self {
        let (key, value) =
            (message.key().map(<[u8]>::to_vec), message.payload().unwrap_or_default().to_vec());
        Self { topic: Topic::SensorEvents, partition: home, key, value }
    }

    pub fn dead_letter(value: Vec<u8>) -> Self {
        Self { topic: Topic::DeadLetters, partition: 0, key: None, value }
    }
}

pub fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

impl Partition {
    /// Makes a partition from `stored`, whose users have been recovered with `snapshots` as their schedule.
    pub fn new(
        stored: Stored,
        mut snapshots: SnapshotSchedule,
        (next, partitions): (i64, i32),
        stage_settings: Arc<StageSettings>,
    ) -> Self {
        let number = stored.log.number;
        let mark = stored.log.mark.unwrap_or_default();
        let unsaved = stored.task.unsaved();
        let resend = |request: SensorEvent| Diverted {
            topic: Topic::SensorEvents,
            partition: number,
            key: Some(request.user.as_bytes().to_vec()),
            value: request.encode(),
        };
        let has_our_rules = stored.log.rules.as_ref() == Some(&stage_settings.rules);
        let state = match mark.replay {
            Some(span) if span.until != next || !has_our_rules => {
                State::Unsettled { recovered_until: span.until }
            }
            _ => State::Running,
        };
        snapshots.mark(&unsaved, next, now_ms());
        Self {
            number,
            next,
            input_time: if mark.next_offset == next { mark.input_time } else { None },
            last: Bookmark { next_offset: next, partitions, ..mark },
            snapshots,
            is_prepared: false,
            state,
            new_rules: (!has_our_rules && state == State::Running).then(|| json(&stage_settings.rules)),
            refresh: stored.next().map(|_| (Instant::now() + *REFRESH.start(), *REFRESH.start())),
            is_refreshing: false,
            committed: stored.committed(),
            is_flowing: false,
            outbox: Outbox::default(),
            diverted: stored.skipped_requests().map(resend).collect(),
            erased: BTreeMap::new(),
            aborted: SentActions::default(),
            stage_settings,
            last_action: Instant::now(),
            counted: stored.task.counts(),
            task: stored.task,
        }
    }

    /// Makes the input before the offset `until` repeat the `aborted` actions, instead of choosing new ones.
    pub fn repeat(&mut self, aborted: SentActions, until: i64) {
        self.aborted = aborted;
        self.last.retry_until = until;
    }

    /// Whether it must commit its rules before it takes input. See [`retries`](super::retries).
    pub fn awaits_rules(&self) -> bool {
        self.new_rules.is_some() && self.takes_input()
    }

    /// Whether the user with this key has been erased since the last commit.
    pub fn has_just_erased(&self, key: Option<&[u8]>) -> bool {
        !self.erased.is_empty()
            && str::from_utf8(key.unwrap_or_default()).is_ok_and(|user| self.erased.contains_key(user))
    }

    pub fn outputs(&self) -> usize {
        self.outbox.iter().len() + self.diverted.len()
    }

    /// The task's counts at the last call, and now.
    pub fn recount(&mut self) -> (Counts, Counts) {
        let now = self.task.counts();
        (std::mem::replace(&mut self.counted, now), now)
    }

    pub fn takes_input(&self) -> bool {
        self.state == State::Running
    }

    /// Switches to other settings. Every user must have been saved, since a recovery knows only one set of rules.
    pub fn switch_to(&mut self, stage_settings: Arc<StageSettings>) {
        self.task.reconfigure(&stage_settings.edge);
        self.new_rules = Some(json(&stage_settings.rules));
        self.stage_settings = stage_settings;
        self.state = State::Running;
    }

    pub fn refresh_if_due(&mut self, now: Instant) -> bool {
        self.is_refreshing |= self.refresh.is_some_and(|(due, _)| now >= due);
        self.is_refreshing
    }

    /// Whether snapshots wait for a commit, with or without input.
    pub fn must_save(&self) -> bool {
        match self.takes_input() {
            true => self.snapshots.overdue(&self.task.unsaved(), now_ms()) > 0,
            false => self.last.replay.is_some() || self.next != self.last.next_offset,
        }
    }

    pub fn has_changed(&self) -> bool {
        self.next != self.last.next_offset
            || self.is_refreshing
            || self.is_prepared
            || self.awaits_rules()
            || self.must_save()
    }

    /// Adds the snapshots that are due. No input may follow until the commit has succeeded.
    pub fn prepare(&mut self) {
        if !self.is_prepared {
            self.is_prepared = true;
            let due = self.snapshots.take_due(&self.task.unsaved(), now_ms());
            self.task.save(if self.takes_input() { due } else { MAX_FORCED_SNAPSHOTS }, &mut self.outbox);
        }
    }

    pub fn bookmark(&self) -> Bookmark {
        let until = self.state.recovered_until().unwrap_or(self.next);
        Bookmark {
            next_offset: self.next,
            users: self.task.user_count(),
            input_time: self.input_time,
            replay: self.snapshots.recovery_start(&self.task.unsaved()).map(|from| Span { from, until }),
            ..self.last
        }
    }

    pub fn mark_committed(&mut self) {
        let last = match self.refresh {
            Some((_, wait)) if self.erased.is_empty() => wait,
            _ => *REFRESH.start(),
        };
        let wait = if self.is_refreshing { (2 * last).min(*REFRESH.end()) } else { last };
        self.is_refreshing = false;
        self.refresh = Some((Instant::now() + wait, wait));
        self.last = self.bookmark();
        self.committed = Some(self.next);
        self.is_prepared = false;
        self.new_rules = None;
        self.snapshots.mark(&self.task.unsaved(), self.next, now_ms());
        if self.outputs() > KEPT_OUTPUTS {
            self.outbox = Outbox::default();
        }
        self.outbox.clear();
        self.diverted.clear();
        self.erased.clear();
        if self.next >= self.last.retry_until {
            self.aborted = SentActions::default();
        }
    }
}
