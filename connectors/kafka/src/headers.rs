//! The headers of private records. An action has none.

use std::ffi::CStr;

/// On a sensor event that came from `kafka.import.topic`, with no ticks: its record's partition, a colon, and its offset.
pub const IMPORTED: &CStr = c"imported";
/// On a sensor event that was a dead letter.
pub const CORRECTED: &CStr = c"corrected";
/// On a dead letter that is younger than its record, since that was imported or moved: the record's timestamp.
pub const SENT: &CStr = c"sent";
/// On a snapshot: the bookmark's epoch, a colon, and the first input offset that it does not reflect.
pub const INPUT: &CStr = c"input";
