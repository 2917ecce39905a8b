//! The commands that run on Kafka, against a real broker. `dev/checks/test_kafka*.py` has the tests
//! that need a client which is not ours.

mod archives;
mod bench;
pub mod broker;
mod defaults;
mod faults;
mod guarantee;
mod live;
mod monitoring;
mod replay;
pub mod rig;
mod send;
mod tally;
mod topics;
mod users;
