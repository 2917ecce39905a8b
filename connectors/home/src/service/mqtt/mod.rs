//! A lasting MQTT session, whose messages take effect once through any restart.

mod broker;
mod courier;
mod link;
mod session;

pub use self::broker::Broker;
pub(super) use self::session::{Acknowledge, Input, Session};
