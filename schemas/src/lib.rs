//! The Avro records that adaparl's stages exchange.
//!
//! The `.avsc` files beside this crate are the contract: `public/` holds what may cross the trust
//! boundary, `private/` what may not. Every time is in Unix milliseconds.

mod classroom;
mod datum;
mod earlier;
mod framing;
mod guess;
mod measures;
mod partition;
mod private;
mod public;
mod role;
mod sensor;
mod unit;
mod vocabulary;

pub use classroom::{Boundary, Eeg, EegWindow, QUIZ_SCORES, SYMPTOM_LEVELS, SYMPTOMS};
pub use datum::Datum;
pub use framing::{DecodeError, Format, HEADER_BYTES, Record, fingerprint};
pub use guess::Clue;
pub use measures::{Measure, Measures, Statistic, Summary};
pub use partition::partition_of;
pub use private::{
    Basis, DeadLetter, Decision, Estimate, Feedback, Observation, Observed, Shown, Snapshot, Warmth,
};
pub use public::{Action, Control};
pub use role::{Role, SensorMap};
pub use sensor::{
    BENCH_MARK, Enrolment, Event, MAX_NAME_BYTES, Reading, SensorEvent, Settings, TIME_RANGE, Value,
};
pub use smol_str::SmolStr;
pub use unit::Unit;
pub use vocabulary::Vocabulary;
