//! The note that an archiver commits with its group's offset, for `user` and for the partition's next owner.

use std::sync::Arc;

use adaparl_kafka::{Cluster, Error, KafkaConfig, Scanner, Stamp, Topic};
use serde::{Deserialize, Serialize};

use super::GROUPS;

/// A note of format 1 has `next_offset` too.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// Where the files end.
    pub next_offset: i64,
    /// The last erasure that has been through every file that can be read.
    pub erased_through: Option<Stamp>,
    /// The files that erasures could not be carried through.
    pub unerased_files: usize,
    /// The present place, last. Before it, 0.2.0 listed the earlier ones, which the fleet's record now has.
    pub locations: Vec<String>,
}

impl Progress {
    pub fn read(note: &str) -> Self {
        serde_json::from_str(note).unwrap_or_default()
    }

    pub fn text(&self) -> String {
        serde_json::to_string(self).expect("a note is plain data")
    }

    pub fn has_passed(&self, erasure: Stamp) -> bool {
        self.erased_through
            .is_some_and(|done| done.offset >= erasure.offset && done.timestamp >= erasure.timestamp)
    }
}

/// The places that a fleet's archivers have written, as far as its groups' offsets tell, the newest first.
pub fn archive_locations(config: &KafkaConfig) -> Result<Vec<String>, Error> {
    let (cluster, mut found) = (Arc::new(Cluster::connect(config)?), Vec::new());
    for group in GROUPS {
        let scanner = Scanner::new(Arc::clone(&cluster), group)?;
        for partition in 0..cluster.partitions(Topic::Decisions)? {
            let (_, note) = scanner.committed(Topic::Decisions, partition)?.unwrap_or_default();
            for location in Progress::read(&note).locations.into_iter().rev() {
                if !found.contains(&location) {
                    found.push(location);
                }
            }
        }
    }
    Ok(found)
}

/// Whether both archivers have written every decision that there is.
pub fn has_archived_all(cluster: &Arc<Cluster>) -> Result<bool, Error> {
    for group in GROUPS {
        let scanner = Scanner::new(Arc::clone(cluster), group)?;
        for partition in 0..cluster.partitions(Topic::Decisions)? {
            let (next, _) = scanner.committed(Topic::Decisions, partition)?.unwrap_or_default();
            if scanner.find(Topic::Decisions, partition, next, |_| true)?.is_some() {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_note_of_format_1_gives_its_offset_and_confirms_no_erasure() {
        let progress = Progress::read(r#"{"version":"1","next_offset":70,"next_erasure":2}"#);
        assert_eq!(progress, Progress { next_offset: 70, ..Progress::default() });
    }

    #[test]
    fn an_erasure_in_a_recreated_topic_is_not_taken_for_an_earlier_one() {
        let stamp = |offset, timestamp| Stamp { offset, timestamp: Some(timestamp) };
        let progress = Progress { erased_through: Some(stamp(8, 1000)), ..Progress::default() };
        assert!(progress.has_passed(stamp(0, 900)) && progress.has_passed(stamp(8, 1000)));
        assert!(!progress.has_passed(stamp(0, 2000)) && !progress.has_passed(stamp(10, 1000)));
    }
}
