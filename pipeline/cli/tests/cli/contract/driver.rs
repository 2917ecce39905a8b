//! What the rules need of a driver.

use adaparl_runtime::status::Metric;
use adaparl_schemas::{Decision, SensorEvent};

pub trait Driver {
    fn append(&self, events: &[SensorEvent]);

    /// Ends it once it has taken all that was appended, and starts it again.
    fn restart(self) -> Self;

    /// The archive's decisions, once it has all that the appended events bring.
    fn decisions(&self) -> Vec<Decision>;

    /// Runs `adaparl user`, which must end with `status`.
    fn user(&self, status: i32, arguments: &str) -> String;

    /// Fails unless a metric of `infer` comes to have `value`.
    fn counts(&self, metric: Metric, value: u64);
}

/// One user's steps and states, in order of time.
pub fn states_of(user: &str, decisions: &[Decision]) -> Vec<(i64, String)> {
    let own = decisions.iter().filter(|row| row.user == user);
    let mut states: Vec<_> =
        own.map(|row| (row.time, row.state.as_deref().unwrap_or("unknown").to_owned())).collect();
    states.sort();
    states
}
