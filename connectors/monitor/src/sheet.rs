//! One scrape: the stages' numbers, and their text.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use adaparl_edge::MiBands;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric, prometheus_text};
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use crate::metric::{self, Kind, Metric};
use crate::{Monitored, Timed};

/// Where a stage writes down its numbers.
#[derive(Debug, Default)]
pub struct Sheet {
    stage: &'static str,
    series: Vec<Series>,
}

#[derive(Debug)]
struct Series {
    name: &'static str,
    labels: Vec<(&'static str, String)>,
    value: Value,
}

#[derive(Debug)]
enum Value {
    Number(u64),
    Times(Histogram),
}

impl Sheet {
    /// The metrics of `stages`, in Prometheus's text format.
    pub(crate) fn text(stages: &[Arc<dyn Monitored>]) -> String {
        let mut sheet = Self::default();
        for stage in stages {
            sheet.stage = stage.stage();
            sheet.number(metric::ALIVE, stage.is_alive().into());
            sheet.number(metric::READY, stage.is_ready().into());
            stage.measure(&mut sheet);
        }
        let (mut registry, mut text) = (Registry::with_prefix("adaparl"), String::new());
        registry.register_collector(Box::new(sheet));
        prometheus_text::encode(&mut text, &registry).expect("a string takes any text");
        text
    }

    /// A counter's or a gauge's value.
    pub fn number(&mut self, metric: Metric, value: u64) {
        self.push(metric, None, Value::Number(value));
    }

    /// The same, for several that are kept in atomics.
    pub fn numbers(&mut self, atomics: &[(Metric, &AtomicU64)]) {
        atomics.iter().for_each(|(metric, value)| self.number(*metric, value.load(Relaxed)));
    }

    /// A histogram.
    pub fn times(&mut self, metric: Metric, timed: &Timed) {
        self.push(metric, None, Value::Times(timed.seconds.clone()));
    }

    /// The refusals that had one cause.
    pub fn refusals(&mut self, cause: &'static str, count: u64) {
        self.push(metric::REFUSALS, Some(("cause", cause.to_owned())), Value::Number(count));
    }

    /// The users by their mutual information, counted as a histogram's buckets are.
    pub fn users_by_mi(&mut self, bands: &MiBands) {
        for (bits, users) in bands.cumulative() {
            let bound = if bits.is_finite() { format!("{bits:?}") } else { "+Inf".to_owned() };
            self.push(metric::USERS_BY_MI, Some(("le", bound)), Value::Number(users));
        }
    }

    fn push(&mut self, metric: Metric, label: Option<(&'static str, String)>, value: Value) {
        let labels = [("stage", self.stage.to_owned())].into_iter().chain(label).collect();
        self.series.push(Series { name: metric.name, labels, value });
    }
}

impl Collector for Sheet {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        for &Metric { name, kind, help } in metric::ALL {
            let mut own = self.series.iter().filter(|series| series.name == name).peekable();
            if own.peek().is_none() {
                continue;
            }
            let mut family = encoder.encode_descriptor(name, help, None, kind)?;
            for Series { labels, value, .. } in own {
                let series = family.encode_family(labels)?;
                match (value, kind) {
                    (Value::Times(histogram), _) => histogram.encode(series)?,
                    (&Value::Number(total), Kind::Counter) => ConstCounter::new(total).encode(series)?,
                    (&Value::Number(level), _) => ConstGauge::new(level).encode(series)?,
                }
            }
        }
        Ok(())
    }
}
