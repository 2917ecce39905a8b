//! Questions to the brokers about topics.

use std::time::{Duration, Instant};

use rdkafka::admin::{AdminClient, AdminOptions};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaResult, RDKafkaErrorCode as Code};

use crate::client::{self, Logged, REQUEST};
use crate::{Error, KafkaConfig, Topic};

/// A connection to the brokers, for questions about a fleet's topics and groups.
pub struct Cluster {
    /// The fleet's settings.
    pub config: KafkaConfig,
    /// Reads uncommitted, so that a partition's end is its true end.
    probe: BaseConsumer<Logged>,
}

impl Cluster {
    /// Waits a while for a broker to answer.
    pub fn connect(config: &KafkaConfig) -> Result<Self, Error> {
        let settings = client::settings(config, &[&[("isolation.level", "read_uncommitted")]]);
        let probe: BaseConsumer<Logged> = settings.create_with_context(Logged::default())?;
        let (started, topic) = (Instant::now(), config.topic(Topic::Actions));
        while let Err(error) = probe.fetch_metadata(Some(&topic), Duration::from_secs(2)) {
            while probe.poll(Duration::from_millis(10)).is_some() && started.elapsed() < 2 * REQUEST {}
            let (code, reason) = probe.context().complaint().unwrap_or((None, error.to_string()));
            if started.elapsed() >= REQUEST || matches!(code, Some(Code::Authentication | Code::SSL)) {
                return Err(Error::Unreachable { brokers: config.brokers.clone(), reason });
            }
        }
        Ok(Self { config: config.clone(), probe })
    }

    /// The error for a topic that has this `problem`.
    pub fn wrong(&self, topic: Topic, problem: impl Into<String>) -> Error {
        Error::WrongTopic { topic: self.config.topic(topic), problem: problem.into() }
    }

    /// How many partitions a topic has, or `None` if it does not exist.
    pub fn partitions_if_any(&self, topic: Topic) -> Result<Option<i32>, Error> {
        let metadata = self.probe.fetch_metadata(Some(&self.config.topic(topic)), REQUEST)?;
        let Some(found) = metadata.topics().first() else { return Ok(None) };
        match found.error().map(Code::from) {
            None => Ok(Some(found.partitions().len() as i32)),
            Some(Code::UnknownTopicOrPartition | Code::LeaderNotAvailable) => Ok(None),
            Some(code @ Code::TopicAuthorizationFailed) => {
                Err(self.wrong(topic, format!("cannot be used ({code}): {}", self.rights())))
            }
            Some(code) => Err(self.wrong(topic, format!("cannot be used: {code}"))),
        }
    }

    /// How many partitions a topic has. It is an error if it does not exist.
    pub fn partitions(&self, topic: Topic) -> Result<i32, Error> {
        let cure = match topic {
            Topic::Import => "check kafka.import.topic",
            Topic::ImportedSettings => "check kafka.import.settings_topic",
            _ => "run `adaparl topics`",
        };
        self.partitions_if_any(topic)?.ok_or_else(|| self.wrong(topic, format!("does not exist: {cure}")))
    }

    /// A partition's first offset, and the one after its last record, committed or not.
    pub fn span(&self, topic: Topic, partition: i32) -> KafkaResult<(i64, i64)> {
        // Nothing else takes this client's log events off its queue.
        self.probe.poll(Duration::ZERO);
        client::watermarks(&self.probe, &self.config.topic(topic), partition)
    }

    /// The end of a topic of one partition, or 0 if it does not exist.
    pub fn end_if_any(&self, topic: Topic) -> Result<i64, Error> {
        Ok(match self.partitions_if_any(topic)? {
            Some(_) => self.span(topic, 0)?.1,
            None => 0,
        })
    }

    /// The client ids of a group's members, if the brokers will tell.
    pub fn members(&self, group: &str) -> Vec<String> {
        self.try_members(group).unwrap_or_default()
    }

    fn try_members(&self, group: &str) -> KafkaResult<Vec<String>> {
        let list = self.probe.fetch_group_list(Some(&self.config.named(group)), REQUEST)?;
        let members = list.groups().iter().flat_map(|group| group.members());
        Ok(members.map(|member| member.client_id().to_owned()).collect())
    }

    /// The prefixes of the other fleets on the cluster, as far as this principal may see them.
    pub fn other_fleets(&self) -> Result<Vec<String>, Error> {
        let metadata = self.probe.fetch_metadata(None, REQUEST)?;
        Ok(self.other_prefixes(metadata.topics().iter().map(|topic| topic.name()), Topic::Fleet.name()))
    }

    /// Those of them whose `decide` is running.
    pub fn other_deciding_fleets(&self) -> Vec<String> {
        let Ok(list) = self.probe.fetch_group_list(None, REQUEST) else { return Vec::new() };
        let running = list.groups().iter().filter(|group| !group.members().is_empty());
        self.other_prefixes(running.map(|group| group.name()), "decide")
    }

    fn other_prefixes<'a>(&self, names: impl Iterator<Item = &'a str>, ending: &str) -> Vec<String> {
        let prefixes = names.filter_map(|name| name.strip_suffix(ending)?.strip_suffix('.'));
        prefixes.filter(|prefix| *prefix != self.config.prefix).map(str::to_owned).collect()
    }

    /// Whether a group is known to have no members, once those that have crashed have had time to drop out.
    pub fn becomes_idle(&self, group: &str) -> bool {
        let settings = client::consumer(&self.config, group, &[]);
        let session = settings.get("session.timeout.ms").and_then(|text| text.parse().ok()).unwrap_or(0);
        let deadline = Instant::now() + Duration::from_millis(session) + Duration::from_secs(2);
        while !self.try_members(group).is_ok_and(|members| members.is_empty()) {
            if Instant::now() > deadline {
                return false;
            }
            std::thread::sleep(Duration::from_millis(200));
        }
        true
    }

    pub(super) fn admin(&self) -> KafkaResult<(AdminClient<Logged>, AdminOptions)> {
        let admin = client::settings(&self.config, &[]).create_with_context(Logged::default())?;
        Ok((
            admin,
            AdminOptions::new().request_timeout(Some(3 * REQUEST)).operation_timeout(Some(2 * REQUEST)),
        ))
    }

    pub(super) fn broker_count(&self) -> Result<usize, Error> {
        Ok(self.probe.fetch_metadata(Some(&self.config.topic(Topic::Actions)), REQUEST)?.brokers().len())
    }

    /// Deletes those of the topics that exist, and waits until the brokers have forgotten them.
    pub fn delete(&self, topics: &[Topic]) -> Result<(), Error> {
        let names: Vec<String> = topics.iter().map(|&topic| self.config.topic(topic)).collect();
        let (admin, options) = self.admin()?;
        let outcomes =
            block_on(admin.delete_topics(&names.iter().map(String::as_str).collect::<Vec<_>>(), &options))?;
        let mut failures = outcomes.into_iter().filter_map(Result::err);
        if let Some((topic, code)) = failures.find(|(_, code)| *code != Code::UnknownTopicOrPartition) {
            return Err(Error::WrongTopic {
                topic,
                problem: format!("cannot be deleted ({code}): {}", self.rights()),
            });
        }
        let started = Instant::now();
        for &topic in topics {
            while self.partitions_if_any(topic)?.is_some() && started.elapsed() < REQUEST {
                std::thread::sleep(Duration::from_millis(20));
            }
        }
        Ok(())
    }

    /// The remedy for a refusal.
    pub(super) fn rights(&self) -> String {
        format!(
            "`adaparl topics --acls --set kafka.prefix={}` prints the rights that this takes",
            self.config.prefix
        )
    }

    /// Refuses topics that would lose or misplace records. Gives the first topic's number of partitions.
    pub fn check(&self, topics: &[Topic]) -> Result<i32, Error> {
        let partitions = self.partitions(topics[0])?;
        for &topic in &topics[1..] {
            let found = self.partitions(topic)?;
            if topic.is_by_user() && !self.config.is_the_clouds(topic) && found != partitions {
                let first = self.config.topic(topics[0]);
                let problem =
                    format!("has {found} partitions and {first} has {partitions}: they must be equal");
                return Err(self.wrong(topic, problem));
            }
        }
        for (&topic, described) in topics.iter().zip(self.describe(topics)?) {
            let hidden =
                || self.wrong(topic, "hides its settings: this principal needs DescribeConfigs on it");
            let (found, needed) =
                (described.get("cleanup.policy").ok_or_else(hidden)?, topic.cleanup_policy());
            if found != needed {
                let problem = format!("has cleanup.policy={found}, which loses records: it must be {needed}");
                return Err(self.wrong(topic, problem));
            }
        }
        Ok(partitions)
    }
}

pub(super) fn block_on<T>(answer: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().build();
    runtime.expect("a runtime with no I/O needs nothing from the system").block_on(answer)
}
