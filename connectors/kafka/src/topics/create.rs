//! Making topics, on clusters that allow only some of their settings too.

use std::collections::BTreeSet;
use std::thread::sleep;
use std::time::{Duration, Instant};

use rdkafka::admin::{NewTopic, TopicReplication};
use rdkafka::error::RDKafkaErrorCode as Code;

use super::DAY_MS;
use super::cluster::{Cluster, block_on};
use crate::client::REQUEST;
use crate::{Error, Topic};

/// Without these a topic would lose records, keep them too long, or misdate them.
const NEEDED: [&str; 3] = ["cleanup.policy", "message.timestamp.type", "retention.ms"];

type Settings = Vec<(&'static str, String)>;

struct TopicSpec {
    topic: Topic,
    partitions: i32,
    replicas: i32,
    settings: Settings,
}

impl Cluster {
    /// Makes those of the topics that are missing. Gives them, and the settings that the cluster refused.
    pub fn create_missing(&self, topics: &[Topic]) -> Result<(Vec<Topic>, BTreeSet<&'static str>), Error> {
        let replicas =
            self.config.replicas.map_or_else(|| self.broker_count().map(|all| all.clamp(1, 3) as i32), Ok)?;
        // A topic that is added to a fleet is like its others.
        let (by_user, retention) = match self.partitions_if_any(Topic::SensorEvents)? {
            Some(count) => (count, self.retention(Topic::SensorEvents)?.unwrap_or(-1)),
            None => (self.config.partitions, i64::from(self.config.retention_days) * DAY_MS),
        };
        let (mut specs, mut left_out) = (Vec::new(), BTreeSet::new());
        for &topic in topics {
            if self.partitions_if_any(topic)?.is_none() {
                let mut settings = topic.settings(retention, self.config.ticks);
                // A write is then on two brokers before it counts, and one broker may still be away.
                settings.extend((replicas >= 3).then(|| ("min.insync.replicas", "2".to_owned())));
                let partitions = if topic.is_by_user() { by_user } else { 1 };
                specs.push(TopicSpec { topic, partitions, replicas, settings });
            }
        }
        let refusals = self.create(&specs, false)?;
        for (spec, refusal) in specs.iter_mut().zip(refusals) {
            let refusal = match refusal {
                Some(Code::InvalidConfig | Code::PolicyViolation | Code::InvalidRequest) => {
                    left_out.extend(self.leave_out_refused(spec)?);
                    self.create(std::slice::from_ref(spec), false)?[0]
                }
                other => other,
            };
            refusal.map_or(Ok(()), |code| Err(self.refusal(spec, code)))?;
        }
        // Brokers learn of a topic a moment after the controller has made it, and lead its partitions later still.
        let started = Instant::now();
        for spec in &specs {
            while !self.is_served(spec.topic)? && started.elapsed() < REQUEST {
                sleep(Duration::from_millis(20));
            }
        }
        Ok((specs.iter().map(|spec| spec.topic).collect(), left_out))
    }

    /// Gives a fleet of an earlier release a topic that it lacks, if this principal may, and checks it.
    pub fn add_if_missing(&self, topic: Topic) -> Result<(), Error> {
        self.partitions(Topic::SensorEvents)?;
        self.create_missing(&[topic])?;
        self.check(&[Topic::SensorEvents, topic]).map(drop)
    }

    /// The client passes on only a refusal's code, so each setting is tried by itself.
    fn leave_out_refused(&self, spec: &mut TopicSpec) -> Result<Vec<&'static str>, Error> {
        let optional: Settings = spec.settings.extract_if(.., |(key, _)| !NEEDED.contains(key)).collect();
        let mut refused = Vec::new();
        for setting in optional {
            spec.settings.push(setting);
            if self.create(std::slice::from_ref(spec), true)?[0].is_some() {
                refused.extend(spec.settings.pop().map(|(key, _)| key));
            }
        }
        Ok(refused)
    }

    /// Why each topic was refused, if it was.
    fn create(&self, specs: &[TopicSpec], validate_only: bool) -> Result<Vec<Option<Code>>, Error> {
        if specs.is_empty() {
            return Ok(Vec::new());
        }
        let names: Vec<_> = specs.iter().map(|spec| self.config.topic(spec.topic)).collect();
        let requests = specs.iter().zip(&names).map(|(spec, name)| NewTopic {
            name,
            num_partitions: spec.partitions,
            replication: TopicReplication::Fixed(spec.replicas),
            config: spec.settings.iter().map(|(key, value)| (*key, value.as_str())).collect(),
        });
        let (admin, options) = self.admin()?;
        let outcomes =
            block_on(admin.create_topics(&Vec::from_iter(requests), &options.validate_only(validate_only)))?;
        let refusal = |name: &String| {
            let mut failures = outcomes.iter().filter_map(|outcome| outcome.as_ref().err());
            failures
                .find(|(topic, code)| topic == name && *code != Code::TopicAlreadyExists)
                .map(|(_, code)| *code)
        };
        Ok(names.iter().map(refusal).collect())
    }

    fn refusal(&self, TopicSpec { topic, partitions, replicas, settings }: &TopicSpec, code: Code) -> Error {
        let settings =
            Vec::from_iter(settings.iter().map(|(key, value)| format!("{key}={value}"))).join(", ");
        let cure = match code {
            Code::TopicAuthorizationFailed | Code::ClusterAuthorizationFailed => {
                &format!("run `adaparl topics` as a principal that may create topics. {}", self.rights())
            }
            _ => {
                "change kafka.partitions, kafka.replicas or kafka.retention_days, or create it with the cluster's own tools"
            }
        };
        let asked = format!("{partitions} partitions, {replicas} replicas and {settings}");
        self.wrong(*topic, format!("does not exist, and cannot be created with {asked} ({code}): {cure}"))
    }

    fn is_served(&self, topic: Topic) -> Result<bool, Error> {
        let answer = |partitions| (0..partitions).all(|partition| self.span(topic, partition).is_ok());
        Ok(self.partitions_if_any(topic)?.is_some_and(answer))
    }
}
