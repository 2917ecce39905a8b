//! One fetched record.

use std::ffi::{CStr, c_void};
use std::marker::PhantomData;
use std::{ptr, slice};

use rdkafka::bindings as sys;

/// A record of a [`Batch`](crate::Batch).
pub struct Message<'a> {
    raw: *const sys::rd_kafka_message_t,
    batch: PhantomData<&'a ()>,
}

impl<'a> Message<'a> {
    /// # Safety
    ///
    /// `raw` is a fetched message with no error, which lives for `'a`.
    pub(crate) unsafe fn new(raw: *const sys::rd_kafka_message_t) -> Self {
        Self { raw, batch: PhantomData }
    }

    #[inline]
    fn fields(&self) -> &'a sys::rd_kafka_message_t {
        // SAFETY: it lives for `'a`, and librdkafka does not change these fields once it has handed them over.
        unsafe { &*self.raw }
    }

    /// Its topic's name.
    pub fn topic(&self) -> &'a str {
        // SAFETY: a message with no error holds a reference to its topic, which owns the name.
        let name = unsafe { CStr::from_ptr(sys::rd_kafka_topic_name(self.fields().rkt)) };
        name.to_str().expect("Kafka allows only ASCII in a topic's name")
    }

    /// Its partition.
    #[inline]
    pub fn partition(&self) -> i32 {
        self.fields().partition
    }

    /// Its offset.
    #[inline]
    pub fn offset(&self) -> i64 {
        self.fields().offset
    }

    /// Its key.
    #[inline]
    pub fn key(&self) -> Option<&'a [u8]> {
        // SAFETY: the message owns its key.
        unsafe { bytes(self.fields().key, self.fields().key_len) }
    }

    /// Its value, or `None` for a tombstone.
    #[inline]
    pub fn payload(&self) -> Option<&'a [u8]> {
        // SAFETY: the message owns its value.
        unsafe { bytes(self.fields().payload, self.fields().len) }
    }

    /// Its timestamp, in Unix milliseconds.
    #[inline]
    pub fn timestamp(&self) -> Option<i64> {
        // SAFETY: the message is alive, and the second argument may be null.
        let milliseconds = unsafe { sys::rd_kafka_message_timestamp(self.raw, ptr::null_mut()) };
        (milliseconds != -1).then_some(milliseconds)
    }

    /// The value of its last header of this name.
    pub fn header(&self, name: &CStr) -> Option<&'a [u8]> {
        const FOUND: sys::rd_kafka_resp_err_t = sys::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_NO_ERROR;
        let (mut headers, mut value, mut length) = (ptr::null_mut(), ptr::null(), 0);
        // SAFETY: the first call parses the headers into the message, which then owns them. No other thread can make
        // that call at the same time, since `Message` is neither `Send` nor `Sync`.
        unsafe {
            let is_there = sys::rd_kafka_message_headers(self.raw, &mut headers) == FOUND
                && sys::rd_kafka_header_get_last(headers, name.as_ptr(), &mut value, &mut length) == FOUND;
            if is_there { bytes(value, length) } else { None }
        }
    }
}

/// # Safety
///
/// `start` is null, or points to `length` bytes that do not change during `'a`.
#[inline]
unsafe fn bytes<'a>(start: *const c_void, length: usize) -> Option<&'a [u8]> {
    // SAFETY: the caller's promise.
    (!start.is_null()).then(|| unsafe { slice::from_raw_parts(start.cast(), length) })
}
