//! librdkafka's settings, its log, and which of its errors are worth a retry.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use adaparl_edge::BadSetting;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::producer::{DeliveryResult, ProducerContext};
use rdkafka::{ClientConfig, ClientContext};

use crate::{KafkaConfig, Ticks};

/// How long one request may take.
pub const REQUEST: Duration = Duration::from_secs(10);

/// The settings that the guarantee rests on, which `kafka.client` cannot change.
const FIXED: [&str; 15] = [
    "acks",
    "allow.auto.create.topics",
    "auto.offset.reset",
    "delivery.report.only.error",
    "enable.auto.commit",
    "enable.auto.offset.store",
    "enable.idempotence",
    "enable.partition.eof",
    "group.id",
    "group.protocol",
    "isolation.level",
    "partition.assignment.strategy",
    "partitioner",
    "request.required.acks",
    "transactional.id",
];

type Settings<'a> = &'a [(&'a str, &'a str)];

/// Refuses a `kafka.client` setting that librdkafka does not take.
pub fn check(config: &KafkaConfig) -> Result<(), BadSetting> {
    for (key, value) in config.client_settings() {
        if FIXED.contains(&key.as_str()) {
            tracing::warn!("kafka.client.{key} is ignored: exactly-once delivery rests on our own value");
        }
        // The error's own text would quote the value, which may be a password.
        if let Err(KafkaError::ClientConfig(_, problem, ..)) =
            ClientConfig::new().set(&key, value).create_native_config()
        {
            return Err(BadSetting::new("kafka.client", format!("has a wrong {key}: {problem}")));
        }
    }
    Ok(())
}

/// The settings of any client: ours, then the user's.
pub fn settings(config: &KafkaConfig, defaults: &[Settings]) -> ClientConfig {
    let common: Settings = &[
        ("bootstrap.servers", &config.brokers),
        ("client.id", "adaparl"),
        ("allow.auto.create.topics", "false"),
        ("socket.nagle.disable", "true"),
        ("reconnect.backoff.max.ms", "1000"),
        ("retry.backoff.ms", "20"),
        ("enable.metrics.push", "false"),
        // A frozen broker takes connections and answers nothing. By default it is given up after minutes.
        ("socket.timeout.ms", "4000"),
        ("socket.connection.setup.timeout.ms", "3000"),
        ("topic.metadata.refresh.interval.ms", "3000"),
        ("metadata.max.age.ms", "900000"),
    ];
    let mut client = ClientConfig::new();
    client.set_log_level(RDKafkaLogLevel::Debug);
    for &(key, value) in common.iter().chain(defaults.iter().copied().flatten()) {
        client.set(key, value);
    }
    for (key, value) in config.client_settings() {
        if !FIXED.contains(&key.as_str()) {
            client.set(key, value);
        }
    }
    // An OpenSSL that is built in does not know where this system keeps its certificates. librdkafka can look for them.
    let is_told = ["SSL_CERT_FILE", "SSL_CERT_DIR"].iter().any(|name| std::env::var_os(name).is_some());
    if cfg!(feature = "self-contained") && !is_told {
        for [location, pem] in [["ssl.ca.location", "ssl.ca.pem"], ["https.ca.location", "https.ca.pem"]] {
            if client.get(location).is_none() && client.get(pem).is_none() {
                client.set(location, "probe");
            }
        }
    }
    client
}

/// The settings of an idempotent producer, which keeps each key's records in order.
pub fn producer(config: &KafkaConfig, defaults: Settings) -> ClientConfig {
    let ordered: Settings =
        &[("enable.idempotence", "true"), ("partitioner", "murmur2_random"), ("compression.type", "lz4")];
    settings(config, &[ordered, defaults])
}

/// A reader of committed records that commits no offset by itself.
pub fn consumer(config: &KafkaConfig, group: &str, defaults: Settings) -> ClientConfig {
    let exact: Settings = &[
        ("group.id", &config.named(group)),
        ("group.protocol", "classic"),
        ("partition.assignment.strategy", "cooperative-sticky"),
        ("isolation.level", "read_committed"),
        ("enable.auto.commit", "false"),
        ("auto.offset.reset", "error"),
        ("check.crcs", "true"),
        ("session.timeout.ms", "10000"),
        ("heartbeat.interval.ms", "500"),
        ("coordinator.query.interval.ms", "3000"),
        // librdkafka's defaults stall for a second on a full queue, and for half of one on a seek.
        ("fetch.queue.backoff.ms", "10"),
        ("fetch.wait.max.ms", "100"),
    ];
    settings(config, &[exact, defaults])
}

/// For a consumer that may meet a backlog. They keep it out of memory, and spread a batch over the partitions.
pub const SMALL_FETCHES: [(&str, &str); 2] =
    [("max.partition.fetch.bytes", "65536"), ("queued.min.messages", "30000")];

/// A consumer for a stage, which may meet a backlog at any time, and under live ticks is idle for most of it.
pub fn stage_consumer(config: &KafkaConfig, group: &str, defaults: Settings) -> ClientConfig {
    let mut settings = SMALL_FETCHES.to_vec();
    // Answering each small fetch at once is most of what a live fleet costs, in the worker and in the broker. So the
    // broker waits for half a tick, or until it has nearly one partition's worth, which on a backlog is at once.
    let wait = (config.tick_ms / 2).clamp(1, 250).to_string();
    if config.ticks == Ticks::Live {
        settings.extend([("fetch.min.bytes", "60000"), ("fetch.wait.max.ms", &wait)]);
    }
    settings.extend(defaults);
    consumer(config, group, &settings)
}

/// The error's code, if it has one.
pub fn code(error: &KafkaError) -> Option<Code> {
    match error {
        KafkaError::Transaction(error) => Some(error.code()),
        KafkaError::PartitionEOF(_) => Some(Code::PartitionEOF),
        other => other.rdkafka_error_code(),
    }
}

/// Whether the same call would fail again, however long we wait.
pub fn is_permanent(error: &KafkaError) -> bool {
    matches!(error, KafkaError::ClientCreation(_) | KafkaError::MessageConsumptionFatal(_))
        || matches!(
            code(error),
            Some(
                Code::TopicAuthorizationFailed
                    | Code::GroupAuthorizationFailed
                    | Code::ClusterAuthorizationFailed
                    | Code::TransactionalIdAuthorizationFailed
                    | Code::InvalidTransactionTimeout
                    | Code::InvalidSessionTimeout
                    | Code::InconsistentGroupProtocol
                    | Code::MessageSizeTooLarge
                    | Code::InvalidTimestamp
                    | Code::InvalidRecord
            )
        )
}

/// A partition's first offset and its end.
///
/// librdkafka can call a partition unknown for a moment, while it renews what it knows of the topic. That must not end
/// a worker that is starting, so the question is asked again a few times.
pub fn watermarks(consumer: &BaseConsumer<Logged>, topic: &str, partition: i32) -> KafkaResult<(i64, i64)> {
    for _ in 0..5 {
        match consumer.fetch_watermarks(topic, partition, REQUEST) {
            Err(KafkaError::MetadataFetch(Code::UnknownPartition)) => {
                std::thread::sleep(Duration::from_millis(50));
                consumer.fetch_metadata(Some(topic), REQUEST)?;
            }
            outcome => return outcome,
        }
    }
    consumer.fetch_watermarks(topic, partition, REQUEST)
}

/// Hands librdkafka's log to ours, and keeps its last complaint and its first failed delivery.
#[derive(Default)]
pub struct Logged {
    complaint: Mutex<Option<(Option<Code>, String)>>,
    failure: OnceLock<KafkaError>,
    was_cut_off: AtomicBool,
}

impl Logged {
    /// Whether a connection has failed since the last call.
    pub fn take_cut_off(&self) -> bool {
        self.was_cut_off.swap(false, Relaxed)
    }

    /// The first delivery that failed.
    pub fn failure(&self) -> Option<KafkaError> {
        self.failure.get().cloned()
    }

    /// The last error that librdkafka reported, with its text.
    pub fn complaint(&self) -> Option<(Option<Code>, String)> {
        self.complaint.lock().ok()?.clone()
    }
}

impl ClientContext for Logged {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        // These come again as errors if they matter, and one table of settings serves every kind of client.
        let is_routine = matches!(facility, "FAIL" | "GETPID" | "TXNERR" | "COMMITFAIL" | "CONFWARN");
        if level as u8 <= RDKafkaLogLevel::Warning as u8 && !is_routine {
            tracing::warn!(target: "librdkafka", "{message}");
        } else {
            tracing::debug!(target: "librdkafka", "{message}");
        }
    }

    fn error(&self, error: KafkaError, reason: &str) {
        let code = code(&error);
        self.was_cut_off
            .fetch_or(matches!(code, Some(Code::BrokerTransportFailure | Code::AllBrokersDown)), Relaxed);
        if matches!(code, Some(Code::PartitionEOF | Code::AllBrokersDown)) {
            return;
        }
        let Ok(mut complaint) = self.complaint.lock() else { return };
        if complaint.replace((code, reason.to_owned())).is_none_or(|(before, _)| before != code) {
            tracing::warn!(target: "librdkafka", "{reason}");
        }
    }
}

impl ConsumerContext for Logged {}

impl ProducerContext for Logged {
    type DeliveryOpaque = ();

    fn delivery(&self, report: &DeliveryResult<'_>, (): ()) {
        if let Err((error, _)) = report {
            self.failure.get_or_init(|| error.clone());
        }
    }
}
