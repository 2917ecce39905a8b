//! librdkafka's calls that consume and produce many records at once, behind a safe interface.
//!
//! For each record, the `rdkafka` crate reads the clock several times, allocates, and looks the topic up by its
//! name. That costs about as much as deciding a step. These calls pay it once for a whole batch.
//!
//! # Invariants
//!
//! Every `unsafe` block here rests on these, and on the contracts in librdkafka's `rdkafka.h`:
//!
//! 1. A queue or topic handle is destroyed once, and before its client. Each wrapper owns its client and its handles,
//!    and declares the handles first, since fields are dropped in that order.
//! 2. A fetched message is destroyed once, by its [`Batch`]. A batch borrows its consumer, and a [`Message`] its batch.
//! 3. librdkafka copies all that is produced (`RD_KAFKA_MSG_F_COPY`), so it keeps no pointer into Rust's memory.
//! 4. No thread seeks, pauses or resumes during another's batch call, as librdkafka requires: [`BatchConsumer`] is
//!    not `Sync`.

mod consumer;
mod message;
mod producer;

pub use consumer::{Batch, BatchConsumer};
pub use message::Message;
pub use producer::{BatchProducer, Outgoing, TopicProducer};
