//! Kafka as a transport: the topics, the clients that read and write them, and the records' framing.
//!
//! It knows nothing of stages or users' state: `adaparl-fleet` builds those on it.
//! Calls block unless they say otherwise, so an async task must not make them.

pub mod client;
pub mod codec;
mod config;
mod error;
pub mod headers;
mod inbox;
pub mod lag;
mod member;
pub mod offsets;
pub mod producing;
mod reader;
mod registry;
mod scan;
mod tail;
pub mod topics;
mod transaction;
mod writer;

pub use adaparl_rdkafka_batch::{Message, Outgoing};
pub use config::{Encoding, ImportConfig, KafkaConfig, Ticks};
pub use error::{Error, REMEDY};
pub use inbox::{Fetched, Inbox, Poll};
pub use member::{Member, Rebalance};
pub use reader::{Follower, Reader, Start};
pub use registry::{GroupReplica, HomesTopic};
pub use scan::{Scanner, Stamp};
pub use tail::Tail;
pub use topics::{Carried, Cluster, Topic};
pub use transaction::Transactions;
pub use writer::{Ack, Position, READINGS_LINGER, Writer};
