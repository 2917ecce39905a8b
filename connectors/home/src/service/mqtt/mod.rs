//! A lasting MQTT session, whose messages take effect once through any restart.

mod broker;
mod connection;
mod forwarder;
mod session;
mod subscriptions;

pub use self::broker::Broker;
pub(super) use self::session::{Acknowledge, Input, Service, Session};
