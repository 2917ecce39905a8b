//! Producing through a topic's handle: with `rd_kafka_produce_batch`, and with `rd_kafka_produceva` for records that
//! need a timestamp or a header, which the first cannot set.

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_void};
use std::marker::PhantomData;
use std::ptr::{self, NonNull};
use std::sync::{Mutex, PoisonError};

use rdkafka::bindings::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_NO_ERROR as NO_ERROR;
use rdkafka::bindings::{self as sys, rd_kafka_vtype_t as Kind, rd_kafka_vu_s__bindgen_ty_1 as Value};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::producer::{BaseProducer, Producer, ProducerContext};

/// The partition that lets the partitioner choose.
const UNASSIGNED: i32 = -1;

/// A record on its way to a topic.
#[derive(Debug, Clone, Copy, Default)]
pub struct Outgoing<'a> {
    /// With `None`, the partitioner chooses.
    pub partition: Option<i32>,
    /// Its key.
    pub key: Option<&'a [u8]>,
    /// `None` makes a tombstone.
    pub value: Option<&'a [u8]>,
    /// In Unix milliseconds. With `None`, it is the present.
    pub timestamp: Option<i64>,
    /// The name and the value of its one header.
    pub header: Option<(&'a CStr, &'a [u8])>,
}

struct Handle(NonNull<sys::rd_kafka_topic_t>);

// SAFETY: a topic has a lock of its own, and belongs to no thread.
unsafe impl Send for Handle {}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: invariant 1.
        unsafe { sys::rd_kafka_topic_destroy(self.0.as_ptr()) }
    }
}

/// A producer that keeps a handle for each of its topics. Its delivery reports carry nothing, since their pointer is null.
pub struct BatchProducer<C: ProducerContext<DeliveryOpaque = ()>> {
    /// No entry is ever removed.
    topics: Mutex<HashMap<String, Handle>>,
    producer: BaseProducer<C>,
}

impl<C: ProducerContext<DeliveryOpaque = ()>> BatchProducer<C> {
    /// Wraps a producer.
    pub fn new(producer: BaseProducer<C>) -> Self {
        Self { topics: Mutex::default(), producer }
    }

    /// The producer, for polling, flushing and transactions.
    pub fn client(&self) -> &BaseProducer<C> {
        &self.producer
    }

    /// The way to one topic.
    pub fn topic(&self, name: &str) -> KafkaResult<TopicProducer<'_>> {
        let client = self.producer.client().native_ptr();
        let mut topics = self.topics.lock().unwrap_or_else(PoisonError::into_inner);
        if !topics.contains_key(name) {
            let text = CString::new(name)?;
            // SAFETY: the client is alive, and copies the name. With no settings, the topic has the client's.
            let topic = unsafe { sys::rd_kafka_topic_new(client, text.as_ptr(), ptr::null_mut()) };
            let topic = NonNull::new(topic).ok_or(KafkaError::MessageProduction(Code::InvalidArgument))?;
            topics.insert(name.to_owned(), Handle(topic));
        }
        Ok(TopicProducer { client, topic: topics[name].0, producer: PhantomData })
    }
}

/// Queues records for one topic. It never waits: with a full queue, the error is `QueueFull`.
#[derive(Clone, Copy)]
pub struct TopicProducer<'a> {
    client: *mut sys::rd_kafka_t,
    topic: NonNull<sys::rd_kafka_topic_t>,
    producer: PhantomData<&'a ()>,
}

fn parts(bytes: Option<&[u8]>) -> (*mut c_void, usize) {
    bytes.map_or((ptr::null_mut(), 0), |bytes| (bytes.as_ptr().cast_mut().cast(), bytes.len()))
}

impl TopicProducer<'_> {
    /// Queues one record.
    pub fn try_send(self, record: Outgoing) -> KafkaResult<()> {
        let memory =
            |(ptr, size)| Value { mem: sys::rd_kafka_vu_s__bindgen_ty_1__bindgen_ty_1 { ptr, size } };
        let (name, text) = record.header.unwrap_or_default();
        let header = sys::rd_kafka_vu_s__bindgen_ty_1__bindgen_ty_2 {
            name: name.as_ptr(),
            val: text.as_ptr().cast(),
            size: text.len() as isize,
        };
        let arguments = [
            sys::rd_kafka_vu_t { vtype: Kind::RD_KAFKA_VTYPE_RKT, u: Value { rkt: self.topic.as_ptr() } },
            sys::rd_kafka_vu_t {
                vtype: Kind::RD_KAFKA_VTYPE_MSGFLAGS,
                u: Value { i: sys::RD_KAFKA_MSG_F_COPY },
            },
            sys::rd_kafka_vu_t {
                vtype: Kind::RD_KAFKA_VTYPE_PARTITION,
                u: Value { i32_: record.partition.unwrap_or(UNASSIGNED) },
            },
            sys::rd_kafka_vu_t { vtype: Kind::RD_KAFKA_VTYPE_KEY, u: memory(parts(record.key)) },
            sys::rd_kafka_vu_t { vtype: Kind::RD_KAFKA_VTYPE_VALUE, u: memory(parts(record.value)) },
            sys::rd_kafka_vu_t {
                vtype: Kind::RD_KAFKA_VTYPE_TIMESTAMP,
                u: Value { i64_: record.timestamp.unwrap_or(0) },
            },
            sys::rd_kafka_vu_t { vtype: Kind::RD_KAFKA_VTYPE_HEADER, u: Value { header } },
        ];
        let count = arguments.len() - usize::from(record.header.is_none());
        // SAFETY: each argument has the field that its kind calls for, and its bytes are copied (invariant 3).
        // The error, if there is one, is ours to destroy.
        unsafe {
            let error = sys::rd_kafka_produceva(self.client, arguments.as_ptr(), count);
            if error.is_null() {
                return Ok(());
            }
            let code = sys::rd_kafka_error_code(error);
            sys::rd_kafka_error_destroy(error);
            Err(KafkaError::MessageProduction(code.into()))
        }
    }

    /// Queues keys with their values for one partition, in their order, and gives how many were taken. That is fewer
    /// than all if the queue has become full. After an error, any of them may have been taken.
    pub fn try_send_all<V: AsRef<[u8]>>(self, partition: i32, records: &[(&[u8], V)]) -> KafkaResult<usize> {
        let message = |(key, value): &(&[u8], V)| {
            let ((key, key_len), (payload, len)) = (parts(Some(key)), parts(Some(value.as_ref())));
            let (rkt, _private) = (ptr::null_mut(), ptr::null_mut());
            sys::rd_kafka_message_t {
                err: NO_ERROR,
                rkt,
                partition,
                payload,
                len,
                key,
                key_len,
                offset: 0,
                _private,
            }
        };
        let mut messages = Vec::from_iter(records.iter().take(i32::MAX as usize).map(message));
        // SAFETY: the count is the array's, and the bytes are copied (invariant 3). Only each `err` is written to.
        unsafe {
            let (flags, count) = (sys::RD_KAFKA_MSG_F_COPY, messages.len() as i32);
            sys::rd_kafka_produce_batch(self.topic.as_ptr(), partition, flags, messages.as_mut_ptr(), count);
        }
        // Once the queue is full, librdkafka refuses all the rest, so no record overtakes another.
        match messages.iter().position(|message| message.err != NO_ERROR) {
            None => Ok(messages.len()),
            Some(first) => match Code::from(messages[first].err) {
                Code::QueueFull => Ok(first),
                code => Err(KafkaError::MessageProduction(code)),
            },
        }
    }
}
