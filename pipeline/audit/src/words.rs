//! Phrases that the gate and the report share.

use adaparl_report::thousands;

use crate::account::LeftOut;

/// "this user", "all 3 users" or "2 of 3 users".
pub(crate) fn some_of(some: usize, all: usize) -> String {
    match (some, all) {
        (_, 0) => "no users".to_owned(),
        (1, 1) => "this user".to_owned(),
        (2, 2) => "both users".to_owned(),
        _ if some == all => format!("all {} users", thousands(all as u64)),
        _ => format!("{} of {} users", thousands(some as u64), thousands(all as u64)),
    }
}

impl std::fmt::Display for LeftOut {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(
            format!("Not scored: {} ({}). {}", self.what, thousands(self.rows), self.remedy).trim_end(),
        )
    }
}
