//! Rebuilding partitions from the changelog, on a thread of its own so that the others go on working.

use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use adaparl_edge::Edge;
use adaparl_runtime::status::Status;

use super::Plan;
use super::bookmark;
use super::partition::Partition;
use super::stored::Stored;
use crate::error::REMEDY;
use crate::scan::Scanner;
use crate::topics::Cluster;
use crate::{Error, client};

type Slot = Arc<Mutex<Option<Result<Partition, Error>>>>;

pub struct Restorer(Sender<(i32, Slot)>);

/// One partition's restore. Dropping it cancels the work, so a half-restored task is never seen.
pub struct Restoration(Slot);

impl Restorer {
    pub fn start(
        cluster: Arc<Cluster>,
        edge: Edge,
        plan: Plan,
        partition_count: i32,
        status: Arc<Status>,
    ) -> Result<Self, Error> {
        let source =
            Source { scanner: Scanner::new(cluster, plan.component.name())?, edge, plan, partition_count };
        let (sender, jobs) = mpsc::channel::<(i32, Slot)>();
        thread::spawn(move || {
            for (number, slot) in jobs {
                let started = Instant::now();
                let Some(outcome) = source.persist(number, || Arc::strong_count(&slot) > 1) else { continue };
                status.restores.add(started);
                tracing::debug!(partition = number, took = ?started.elapsed(), "{} restored", plan.component.name());
                if let Ok(mut slot) = slot.lock() {
                    *slot = Some(outcome);
                }
            }
        });
        Ok(Self(sender))
    }

    pub fn begin(&self, number: i32) -> Restoration {
        let slot = Slot::default();
        self.0.send((number, Arc::clone(&slot))).expect("the thread lives as long as its sender");
        Restoration(slot)
    }
}

impl Restoration {
    pub fn outcome(&self) -> Option<Result<Partition, Error>> {
        self.0.lock().ok()?.take()
    }
}

struct Source {
    scanner: Scanner,
    edge: Edge,
    plan: Plan,
    partition_count: i32,
}

impl Source {
    /// Restores through any outage. `None` once the partition is not wanted.
    fn persist(&self, number: i32, is_wanted: impl Fn() -> bool) -> Option<Result<Partition, Error>> {
        while is_wanted() {
            match self.restore(number, &is_wanted) {
                Err(Error::Kafka(error)) if !client::is_permanent(&error) => {
                    tracing::info!(
                        partition = number,
                        "{} is waiting to restore: {error}",
                        self.plan.component.name()
                    );
                    thread::sleep(Duration::from_millis(200));
                }
                outcome => return is_wanted().then_some(outcome),
            }
        }
        None
    }

    fn restore(&self, number: i32, is_wanted: impl Fn() -> bool) -> Result<Partition, Error> {
        let (input, cluster) = (self.plan.input, &self.scanner.cluster);
        let stored = Stored::read(&self.scanner, &self.edge, (self.plan, number), is_wanted)?;
        if let Some(mark) = stored.mark.filter(|mark| mark.partitions != self.partition_count) {
            return Err(bookmark::repartitioned(cluster.config.topic(input), mark.partitions));
        }
        if let Some(loss) = stored.loss(&self.scanner)? {
            return Err(Error::Lost(format!("{}. {REMEDY}", stored.describe(loss, &self.scanner))));
        }
        let next = stored.next().map_or_else(|| cluster.span(input, number).map(|(first, _)| first), Ok)?;
        Ok(Partition::new(number, stored, next))
    }
}
