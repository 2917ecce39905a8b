//! Transactions: outputs and the offsets of their input, all or none.

use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use rdkafka::consumer::{CommitMode, Consumer, ConsumerGroupMetadata};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::producer::Producer as _;
use rdkafka::{ClientConfig, TopicPartitionList};

use crate::client::{self, REQUEST};
use crate::member::Member;
use crate::producing::Producer;
use crate::{Error, KafkaConfig, Topic};

/// A transactional producer, which is made anew after any failure.
pub struct Transactions {
    settings: ClientConfig,
    any_topic: String,
    /// `None` after a failure.
    producer: Option<Arc<Producer>>,
    /// False only where a debug build's tests show that the fault test can fail.
    is_atomic: bool,
    /// Whether an output can be read from outside the trust boundary, even if it is aborted.
    is_public: bool,
}

impl Transactions {
    /// Connects with a transactional id of its own, to write to `outputs`.
    pub fn new(config: &KafkaConfig, stage: &str, outputs: &[Topic]) -> Result<Self, Error> {
        let defaults = [
            ("transaction.timeout.ms", "20000"),
            // Long enough for a partition's records to go in one request. A commit does not wait for it.
            ("linger.ms", "10"),
            // A transaction that follows another closely is asked to wait for that one's markers.
            ("retry.backoff.ms", "2"),
            ("delivery.report.only.error", "true"),
        ];
        let mut settings = client::producer(config, &defaults);
        let is_atomic =
            !(cfg!(debug_assertions) && std::env::var_os("ADAPARL_TEST_NO_TRANSACTIONS").is_some());
        if is_atomic {
            settings
                .set("transactional.id", config.named(&format!("{stage}.{:016x}", rand::random::<u64>())));
        }
        // librdkafka refuses a request's time-out that is longer than a transaction's.
        let limits =
            ["socket.timeout.ms", "transaction.timeout.ms"].map(|key| settings.get(key)?.parse::<u32>().ok());
        if let Some(shorter) = limits.into_iter().flatten().min() {
            settings.set("socket.timeout.ms", shorter.to_string());
        }
        let mut transactions = Self {
            settings,
            any_topic: config.topic(Topic::DeadLetters),
            producer: None,
            is_atomic,
            is_public: outputs.contains(&Topic::Actions),
        };
        match transactions.connect() {
            Err(error) if client::is_permanent(&error) => Err(error.into()),
            _ => Ok(transactions),
        }
    }

    /// Makes a producer if there is none. Under the same id it ends its predecessor's transaction, and
    /// its new epoch fences any of that one's requests that are still on their way.
    pub fn connect(&mut self) -> KafkaResult<()> {
        self.producer.take_if(|producer| take_cut_off(producer));
        if self.producer.is_none() {
            let producer = Producer::new(&self.settings)?;
            if self.is_atomic {
                // Until a broker is connected, librdkafka looks for the coordinator only twice a second.
                let _ = producer
                    .client()
                    .client()
                    .fetch_metadata(Some(&self.any_topic), Duration::from_millis(200));
                producer.client().init_transactions(REQUEST)?;
            }
            self.keep(Arc::new(producer));
        }
        Ok(())
    }

    /// Holds on to a producer that has just shown that it works, whatever connections failed on the way.
    fn keep(&mut self, producer: Arc<Producer>) {
        take_cut_off(&producer);
        self.producer = Some(producer);
    }

    /// After an error the outcome is unknown.
    pub fn commit(
        &mut self,
        write: impl FnOnce(&Producer) -> KafkaResult<()>,
        offsets: TopicPartitionList,
        (member, generation): (&Member, &Arc<ConsumerGroupMetadata>),
    ) -> KafkaResult<()> {
        self.connect()?;
        let producer = self.producer.take().expect("connect has made one");
        let outcome = if self.is_atomic {
            producer.client().begin_transaction().and_then(|()| {
                let sent = send_offsets(&producer, offsets, generation);
                let timed_out = Err(KafkaError::ConsumerCommit(Code::OperationTimedOut));
                let prove_ownership = || sent.recv_timeout(REQUEST).unwrap_or(timed_out);
                let write_all = || write(&producer).and_then(|()| producer.drain());
                // The group refuses the offsets of a member that has lost a partition. Once it has taken them,
                // the next owner waits for this transaction's end. So a stale owner writes no action.
                if self.is_public {
                    prove_ownership().and_then(|()| write_all())?;
                } else {
                    write_all().and_then(|()| prove_ownership())?;
                }
                producer.client().commit_transaction(REQUEST)
            })
        } else {
            write(&producer)
                .and_then(|()| producer.drain())
                .and_then(|()| member.consumer().commit(&offsets, CommitMode::Sync))
        };
        if let Err(error) = outcome {
            let context = Arc::clone(producer.client().context());
            drop(producer);
            // At once, since readers wait for as long as the transaction is open. A failure comes again later.
            self.connect().ok();
            return Err(context.failure().filter(client::is_permanent).unwrap_or(error));
        }
        self.keep(producer);
        Ok(())
    }
}

/// After a broker's restart, an old producer can wait for ever for its group's coordinator.
fn take_cut_off(producer: &Producer) -> bool {
    // Between transactions its queue holds only events.
    for _ in 0..producer.client().in_flight_count() {
        producer.serve();
    }
    producer.client().context().take_cut_off()
}

/// librdkafka does not time that wait out, and a member that hangs holds up its whole group. So the call
/// gets a thread that we can abandon. The next producer fences this one.
fn send_offsets(
    producer: &Arc<Producer>,
    offsets: TopicPartitionList,
    generation: &Arc<ConsumerGroupMetadata>,
) -> mpsc::Receiver<KafkaResult<()>> {
    let (producer, generation, (sender, outcome)) =
        (Arc::clone(producer), Arc::clone(generation), mpsc::channel());
    thread::spawn(move || {
        sender.send(producer.client().send_offsets_to_transaction(&offsets, &generation, REQUEST)).is_ok()
    });
    outcome
}
