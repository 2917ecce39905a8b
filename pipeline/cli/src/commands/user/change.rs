//! `user erase`, and whom a change is meant for.

use adaparl_edge::UserStatus;
use adaparl_runtime::users::Reached;
use adaparl_schemas::{Event, SmolStr};
use anyhow::Result;

use super::{People, Reachable, WAITING};

pub fn named(ids: &[SmolStr]) -> String {
    if let [id] = ids { id.to_string() } else { format!("each of {} users", ids.len()) }
}

impl<D: Reachable> People<'_, D> {
    /// Those of `ids` that are meant, and the error for the others if there are any.
    pub fn sift(
        &self,
        ids: Vec<SmolStr>,
        advice: &str,
        is_meant: impl Fn(&str, UserStatus) -> bool,
    ) -> Result<(Vec<SmolStr>, Result<()>)> {
        let (mut meant, mut unknown) = (Vec::new(), Vec::new());
        for (user_status, id) in self.deployment.user_statuses(&ids)?.into_iter().zip(ids) {
            if is_meant(&id, user_status) { &mut meant } else { &mut unknown }.push(id);
        }
        let others = if unknown.len() > 1 {
            format!(", nor about {} others", unknown.len() - 1)
        } else {
            String::new()
        };
        Ok((meant, unknown.first().map_or(Ok(()), |id| Err(self.unknown(id, &format!("{others}{advice}"))))))
    }

    /// Erasing again is no mistake.
    pub fn erase(&self, ids: Vec<SmolStr>) -> Result<()> {
        let archives = (self.archives)()?;
        let (ids, outcome) = self
            .sift(ids, "", |id, user_status| user_status != UserStatus::Unknown || archives.may_hold(id))?;
        if ids.is_empty() {
            return outcome;
        }
        let (reached, who) =
            (self.deployment.change(ids.iter().map(|id| (id.clone(), Event::Erase {})))?, named(&ids));
        match reached {
            Reached::Log => println!("The erasure of the state of {who} is waiting. {WAITING}"),
            _ => println!("The state of {who} is erased. It was in {}.", self.name),
        }
        println!("A home that is still under [homes] or registered starts anew with its next reading.");
        archives.erase(&Vec::from_iter(ids.iter().map(SmolStr::as_str)), reached == Reached::Archive)?;
        if self.fleet.is_some() {
            println!("Kafka keeps their past records until its retention and compaction remove them.");
        }
        outcome
    }
}
