//! The driver of a fleet: `serve`, on a real broker.

use std::cell::Cell;

use adaparl_kafka::Writer;
use adaparl_runtime::status::{Kind, Metric};
use adaparl_schemas::{Decision, SensorEvent, Value};

use super::driver::Driver;
use super::log::{at, reading, tick};
use crate::fleet::broker;
use crate::fleet::rig::{Process, Rig, eventually};
use crate::probes::{LISTEN, Probes};

/// Starts the id of a user whose one step shows that all before it has been taken.
const BARRIER: &str = "barrier-";

pub struct OnKafka {
    worker: Process,
    writer: Writer<SensorEvent>,
    rig: Rig,
    barriers: Cell<u32>,
}

fn serve(rig: &Rig) -> Process {
    rig.start(&format!("serve --out archive {LISTEN}"))
}

impl OnKafka {
    pub fn start() -> Self {
        let rig = Rig::new(broker::shared(), "--set kafka.partitions=1");
        Self {
            worker: serve(&rig),
            writer: Writer::connect(&rig.config).unwrap(),
            rig,
            barriers: Cell::new(0),
        }
    }

    fn archived(&self) -> Vec<Decision> {
        if self.rig.archived() == 0 { Vec::new() } else { self.rig.rows("archive") }
    }
}

impl Driver for OnKafka {
    fn append(&self, events: &[SensorEvent]) {
        events.iter().for_each(|event| self.writer.send(event).unwrap());
        self.writer.flush().unwrap();
    }

    fn restart(self) -> Self {
        self.decisions();
        self.worker.stop();
        Self { worker: serve(&self.rig), ..self }
    }

    fn decisions(&self) -> Vec<Decision> {
        let user = format!("{BARRIER}{}", self.barriers.replace(self.barriers.get() + 1));
        self.append(&[reading(&user, at(0.0), "kitchen", Value::Switch(true)), tick(&user, at(0.1))]);
        let mut rows = Vec::new();
        eventually("the archive to catch up", || {
            rows = self.archived();
            rows.iter().any(|row| row.user == user)
        });
        rows.retain(|row| !row.user.starts_with(BARRIER));
        rows
    }

    fn user(&self, status: i32, arguments: &str) -> String {
        self.rig.exits(status, &format!("user {arguments}"))
    }

    fn counts(&self, metric: Metric, value: u64) {
        let (name, kind, _) = metric.describe();
        let suffix = if matches!(kind, Kind::Counter) { "_total" } else { "" };
        Probes::of(|| self.worker.log()).reaches(&format!("{name}{suffix}{{stage=\"infer\"}}"), value);
    }
}
