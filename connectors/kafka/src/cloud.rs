//! The reference cloud: it sees actions, and answers each with a control.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use adaparl_edge::{BadSetting, within};
use adaparl_schemas::{Action, Control};
use serde::{Deserialize, Serialize};

use crate::{Error, KafkaConfig, Reader, StageStatus, Start, Writer};

pub(crate) const GROUP: &str = "cloud";

const COMMIT_INTERVAL: Duration = Duration::from_secs(1);

/// The config's `[cloud]`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CloudConfig {
    /// The lowest control, in the unit of actions.
    pub min: Option<f64>,
    /// The highest control.
    pub max: Option<f64>,
}

/// A checked [`CloudConfig`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Limits {
    min: f64,
    max: f64,
}

impl CloudConfig {
    /// Checks the limits.
    pub fn limits(&self) -> Result<Limits, BadSetting> {
        let min = within("cloud.min", self.min.unwrap_or(-1000.0), -1000.0..=1000.0)?;
        Ok(Limits { min, max: within("cloud.max", self.max.unwrap_or(1000.0), min..=1000.0)? })
    }
}

impl Limits {
    /// The cloud's answer to an action.
    pub fn control(self, action: &Action) -> Control {
        let &Action { ref user, step, time, action } = action;
        Control { user: user.clone(), step, time, value: action.clamp(self.min, self.max) }
    }
}

/// Answers every action at least once, until `stop` is set.
pub(crate) fn run(
    config: &KafkaConfig,
    limits: Limits,
    status: &StageStatus,
    stop: &AtomicBool,
) -> Result<(), Error> {
    let mut actions = Reader::<Action>::join(config, GROUP, Start::Earliest)?;
    let controls = Writer::<Control>::connect(config)?;
    while !stop.load(Ordering::Relaxed) {
        status.report(actions.positions(), true);
        let (started, mut answered) = (Instant::now(), false);
        while started.elapsed() < COMMIT_INTERVAL && !stop.load(Ordering::Relaxed) {
            if let Some(action) = actions.poll(Duration::from_millis(100))? {
                controls.send(&limits.control(&action))?;
                status.records.fetch_add(1, Ordering::Relaxed);
                answered = true;
            }
        }
        status.dead_letters.store(actions.passed_over, Ordering::Relaxed);
        if answered {
            let flushing = Instant::now();
            controls.flush()?;
            actions.commit();
            status.commits.add(flushing);
        }
    }
    Ok(())
}
