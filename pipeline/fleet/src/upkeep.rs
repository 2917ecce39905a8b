//! Work that one worker does for the whole fleet: whichever has the first partition of `decide`.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::{Duration, Instant};

use adaparl_edge::Edge;
use adaparl_kafka::producing::PlainProducer;
use adaparl_kafka::{Cluster, Error, KafkaConfig, Topic};
use adaparl_runtime::status::Status;

use crate::record::lineage::Predecessor;
use crate::{Fleet, FleetRecord};

/// The key of a tombstone that is written only to close a segment. No home can have this name.
pub const MARKER: &[u8] = b"~segment";

const TURN: Duration = Duration::from_secs(2);
/// Markers come at intervals that double after each removal, so any `segment.ms` is soon passed.
const MARKER_INTERVALS: RangeInclusive<Duration> = TURN..=Duration::from_secs(3600);
/// How often a predecessor that was out of reach is looked for again.
const SEARCH_INTERVAL: Duration = Duration::from_secs(60);

struct Upkeep {
    fleet: Fleet,
    producer: PlainProducer,
    /// The ends of the topics of homes and of erasures, after our last markers.
    marked_ends: [i64; 2],
    marked: Instant,
    marker_interval: Duration,
    /// The predecessors in reach, each with the end of its erasures as of the last that we took over.
    predecessors: Vec<(Predecessor, Arc<Cluster>, Option<i64>)>,
    /// `None` once the fleet is known to have no predecessor.
    next_search: Option<Instant>,
}

/// Does the work on a thread of its own, for as long as `decide`'s status lives.
pub fn start(config: &KafkaConfig, edge: &Edge, status: &Arc<Status>) {
    let (config, edge, status) = (config.clone(), edge.clone(), Arc::downgrade(status));
    std::thread::spawn(move || {
        let (mut upkeep, mut was_failing) = (None, false);
        while let Some(is_ours) = status.upgrade().map(|status| status.positions().contains_key(&0)) {
            let last = upkeep.take();
            if is_ours {
                let outcome = last.map_or_else(|| Upkeep::new(&config, &edge), Ok).and_then(Upkeep::turn);
                if let (Err(error), false) = (&outcome, was_failing) {
                    tracing::warn!("the fleet's upkeep has failed, and will be tried again: {error}");
                }
                was_failing = outcome.is_err();
                upkeep = outcome.ok();
            }
            std::thread::sleep(TURN);
        }
    });
}

impl Upkeep {
    fn new(config: &KafkaConfig, edge: &Edge) -> Result<Self, Error> {
        Ok(Self {
            fleet: Fleet::connect(config, edge)?,
            producer: PlainProducer::new(config)?,
            marked_ends: [0; 2],
            marked: Instant::now(),
            marker_interval: TURN,
            predecessors: Vec::new(),
            next_search: Some(Instant::now()),
        })
    }

    fn turn(mut self) -> Result<Self, Error> {
        self.follow_predecessors()?;
        self.close_segments()?;
        Ok(self)
    }

    fn follow_predecessors(&mut self) -> Result<(), Error> {
        if self.next_search.is_some_and(|due| Instant::now() >= due) {
            let record = FleetRecord::read_from(&self.fleet.cluster)?.unwrap_or_default();
            let known = std::mem::take(&mut self.predecessors);
            for predecessor in &record.lineage.predecessors {
                let Some(reached) =
                    predecessor.reach_if_allowed(&self.fleet.cluster.config, record.id.as_deref())?
                else {
                    continue;
                };
                let same = known
                    .iter()
                    .find(|(_, cluster, _)| cluster.config.prefix == reached.cluster.config.prefix);
                self.predecessors.push((
                    predecessor.clone(),
                    reached.cluster,
                    same.and_then(|(.., end)| *end),
                ));
            }
            self.next_search =
                (!record.lineage.predecessors.is_empty()).then(|| Instant::now() + SEARCH_INTERVAL);
        }
        for (predecessor, cluster, taken) in &mut self.predecessors {
            let end = cluster.end_if_any(Topic::Erasures)?;
            if *taken != Some(end) {
                if let count @ 1.. = self.fleet.inherit_erasures(predecessor, cluster)? {
                    tracing::info!(
                        count,
                        "erasing those whom the fleet {} has erased",
                        cluster.config.prefix
                    );
                }
                *taken = Some(end);
            }
        }
        Ok(())
    }

    /// Kafka compacts only closed segments, and closes one only as it appends. Without a later write, a removed
    /// home and an erased guard would stay in their topics for good.
    fn close_segments(&mut self) -> Result<(), Error> {
        let cluster = &self.fleet.cluster;
        let mut seen = [cluster.end_if_any(Topic::Homes)?, cluster.end_if_any(Topic::Erasures)?];
        if seen != self.marked_ends {
            self.marker_interval = *MARKER_INTERVALS.start();
        }
        if self.marked.elapsed() < self.marker_interval {
            return Ok(());
        }
        // Without homes there are no guards either.
        if seen[0] > 0 {
            self.producer.send((Topic::Homes, 0), Some(MARKER), None)?;
            for partition in 0..cluster.partitions_if_any(Topic::GuardChangelog)?.unwrap_or(0) {
                self.producer.send((Topic::GuardChangelog, partition), Some(MARKER), None)?;
            }
            seen[0] += 1;
        }
        if cluster.end_if_any(Topic::Outcomes)? > 0 {
            self.producer.send((Topic::Outcomes, 0), Some(MARKER), None)?;
        }
        self.producer.flush()?;
        (self.marked_ends, self.marked) = (seen, Instant::now());
        self.marker_interval = (2 * self.marker_interval).min(*MARKER_INTERVALS.end());
        Ok(())
    }
}
