//! Consuming with `rd_kafka_consume_batch_queue`.
//!
//! That call cannot be used on a consumer's own queue. Rebalances arrive there too, and the call would answer them by
//! giving up every partition. So each partition's records are forwarded to a second queue, and the consumer's own is
//! left to the `rdkafka` crate.
//!
//! A partition is forwarded before its first fetch, or never. One that is not, such as a partition that was added later,
//! still delivers its records in order, one at a time, through the consumer's own queue.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ffi::{CStr, CString};
use std::ptr::NonNull;
use std::time::{Duration, Instant};

use rdkafka::bindings as sys;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::message::BorrowedMessage;

use crate::Message;

/// The most records in a batch. More gain nothing, and would leave the processor's cache before they are read.
const MAX_RECORDS: usize = 256;

/// librdkafka stops forwarding a partition when it is unassigned, at a moment that it does not announce. The records of
/// its next assignment then wait in the partition's own queue, so forwarding is renewed this often.
const RENEWAL: Duration = Duration::from_millis(5);

struct Queue(NonNull<sys::rd_kafka_queue_t>);

// SAFETY: a queue has a lock of its own, and belongs to no thread.
unsafe impl Send for Queue {}

impl Drop for Queue {
    fn drop(&mut self) {
        // SAFETY: invariant 1.
        unsafe { sys::rd_kafka_queue_destroy(self.0.as_ptr()) }
    }
}

/// A consumer that hands its records over in batches.
pub struct BatchConsumer<C: ConsumerContext> {
    partitions: RefCell<HashMap<(CString, i32), Queue>>,
    /// Where `partitions` are forwarded to.
    records: Queue,
    /// The consumer's own queue.
    events: Queue,
    renewed: Cell<Instant>,
    consumer: BaseConsumer<C>,
}

impl<C: ConsumerContext> BatchConsumer<C> {
    /// Wraps a consumer that has a `group.id`, and has neither subscribed nor been assigned anything.
    pub fn new(consumer: BaseConsumer<C>) -> KafkaResult<Self> {
        let client = consumer.client().native_ptr();
        // SAFETY: the client is alive. Each call gives a handle that we own, or null.
        let queues = unsafe { [sys::rd_kafka_queue_new(client), sys::rd_kafka_queue_get_consumer(client)] };
        let [Some(records), Some(events)] = queues.map(|queue| NonNull::new(queue).map(Queue)) else {
            return Err(KafkaError::ClientCreation("a consumer of batches needs a group.id".to_owned()));
        };
        Ok(Self {
            partitions: RefCell::default(),
            records,
            events,
            renewed: Cell::new(Instant::now()),
            consumer,
        })
    }

    /// The consumer, for everything but polling.
    pub fn client(&self) -> &BaseConsumer<C> {
        &self.consumer
    }

    /// Has a partition's records come in batches. Call it before the partition is first assigned.
    pub fn batch(&self, topic: &str, partition: i32) -> KafkaResult<()> {
        if let Entry::Vacant(new) = self.partitions.borrow_mut().entry((CString::new(topic)?, partition)) {
            let client = self.consumer.client().native_ptr();
            // SAFETY: the client is alive, and copies the name. The call gives a handle that we own, or null.
            let queue = unsafe { sys::rd_kafka_queue_get_partition(client, new.key().0.as_ptr(), partition) };
            let queue = NonNull::new(queue)
                .map(Queue)
                .ok_or(KafkaError::MessageConsumption(Code::UnknownPartition))?;
            self.forward(&queue);
            new.insert(queue);
        }
        Ok(())
    }

    fn forward(&self, partition: &Queue) {
        // SAFETY: both handles are alive. Records that wait in the first queue move to the second, in their order.
        unsafe { sys::rd_kafka_queue_forward(partition.0.as_ptr(), self.records.0.as_ptr()) }
    }

    /// Serves the consumer's callbacks, and gives the records that have come. With none, it waits up to `patience` for one.
    ///
    /// The consumer's position moves past the whole batch, whether or not the caller looks at all of it.
    pub fn poll(&self, patience: Duration) -> Batch<'_> {
        // SAFETY: the handle is alive.
        let events = unsafe { sys::rd_kafka_queue_length(self.events.0.as_ptr()) };
        // Each call serves one event. Even with none, a call shows the group that this member is alive.
        let single = (0..events.max(1)).find_map(|_| self.consumer.poll(Duration::ZERO));
        let mut batch = Batch { single, messages: Vec::new() };
        if batch.single.is_some() {
            return batch;
        }
        if self.renewed.get().elapsed() >= RENEWAL {
            self.renewed.set(Instant::now());
            self.partitions.borrow().values().for_each(|partition| self.forward(partition));
        }
        // A call that may wait does so until its batch is full, so it asks for only one record.
        self.consume(&mut batch.messages, MAX_RECORDS, Duration::ZERO);
        if batch.messages.is_empty() && events == 0 && !patience.is_zero() {
            self.consume(&mut batch.messages, 1, patience);
        }
        for message in &batch.messages {
            if let Some(error) = error_of(*message) {
                // SAFETY: a message with an error has a text, which it owns.
                let reason = unsafe { CStr::from_ptr(sys::rd_kafka_message_errstr(message.as_ptr())) };
                self.consumer.context().error(error, &reason.to_string_lossy());
            }
        }
        batch
    }

    fn consume(&self, empty: &mut Vec<NonNull<sys::rd_kafka_message_t>>, most: usize, patience: Duration) {
        let milliseconds = patience.as_micros().div_ceil(1000).try_into().unwrap_or(i32::MAX);
        empty.reserve(most);
        // SAFETY: the vector has room for `most` pointers. The call writes as many as it returns, and none is null.
        unsafe {
            let count = sys::rd_kafka_consume_batch_queue(
                self.records.0.as_ptr(),
                milliseconds,
                empty.as_mut_ptr().cast(),
                most,
            );
            empty.set_len(count.max(0) as usize);
        }
    }
}

#[inline]
fn error_of(message: NonNull<sys::rd_kafka_message_t>) -> Option<KafkaError> {
    // SAFETY: every caller's batch still owns the message.
    let message = unsafe { message.as_ref() };
    match message.err {
        sys::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_NO_ERROR => None,
        sys::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR__PARTITION_EOF => {
            Some(KafkaError::PartitionEOF(message.partition))
        }
        code => Some(KafkaError::MessageConsumption(code.into())),
    }
}

/// What one poll gave: records and errors, in the order of each partition.
pub struct Batch<'a> {
    /// What came through the consumer's own queue.
    single: Option<KafkaResult<BorrowedMessage<'a>>>,
    messages: Vec<NonNull<sys::rd_kafka_message_t>>,
}

impl Batch<'_> {
    /// Its records and errors.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = KafkaResult<Message<'_>>> {
        let single =
            self.single.iter().map(|single| single.as_ref().map(BorrowedMessage::ptr).map_err(Clone::clone));
        let others = self.messages.iter().map(|&message| error_of(message).map_or(Ok(message.as_ptr()), Err));
        // SAFETY: these have no error, and live as long as the batch.
        single.chain(others).map(|found| found.map(|raw| unsafe { Message::new(raw) }))
    }
}

impl Drop for Batch<'_> {
    fn drop(&mut self) {
        for message in &self.messages {
            // SAFETY: invariant 2.
            unsafe { sys::rd_kafka_message_destroy(message.as_ptr()) }
        }
    }
}
