//! The headers of private records. An action has none.

use rdkafka::Message;
use rdkafka::message::{BorrowedMessage, Header, Headers, OwnedHeaders};

/// On a sensor event that came from `kafka.import.topic`, with no ticks: its record's partition, a colon, and its offset.
pub const IMPORTED: &str = "imported";
/// On a sensor event that was a dead letter.
pub const CORRECTED: &str = "corrected";
/// On a dead letter that is younger than its record, since that was imported or moved: the record's timestamp.
pub const SENT: &str = "sent";
/// On a snapshot: the bookmark's epoch, a colon, and the first input offset that it does not reflect.
pub const INPUT: &str = "input";

/// A list of one header.
pub fn one(key: &str, value: &str) -> OwnedHeaders {
    OwnedHeaders::new_with_capacity(1).insert(Header { key, value: Some(value) })
}

/// The value of a record's header.
pub fn find<'a>(message: &'a BorrowedMessage, key: &str) -> Option<&'a [u8]> {
    message.headers()?.iter().find(|header| header.key == key)?.value
}
