//! Letting a fleet go on after its topics have lost something.

use std::sync::Arc;

use adaparl_edge::{Edge, Stage};
use adaparl_kafka::producing::{json, write_alone};
use adaparl_kafka::{Cluster, Error, KafkaConfig, Scanner};

use crate::worker::Plan;
use crate::worker::bookmark::{self, Bookmark, Span};
use crate::worker::stored::{Loss, Stored};

/// Moves each stage past what its topics have lost, and gives a sentence for each partition that it moved.
pub fn accept_loss(config: &KafkaConfig, edge: &Edge) -> Result<Vec<String>, Error> {
    let (cluster, mut accepted) = (Arc::new(Cluster::connect(config)?), Vec::new());
    for plan in [Stage::Infer, Stage::Decide].map(Plan::of) {
        let (stage, partitions) = (plan.component.name(), cluster.partitions(plan.input)?);
        let scanner = Scanner::new(Arc::clone(&cluster), stage)?;
        for number in 0..partitions {
            let stored = Stored::read(&scanner, edge, (plan, number), || true)?;
            if let Some(mark) = stored.log.mark.filter(|mark| mark.partitions != partitions) {
                return Err(bookmark::repartitioned(config.topic(plan.input), mark.partitions));
            }
            let Some(loss) = stored.loss(&scanner)? else { continue };
            if !cluster.members(stage).is_empty() {
                let problem = format!("is being read: stop every worker that runs {stage}, and try again");
                return Err(Error::WrongTopic { topic: config.topic(plan.input), problem });
            }
            let (first, end) = cluster.span(plan.input, number)?;
            let (next_offset, outcome) = match loss {
                Loss::Recreated | Loss::Input => (first, "goes on from its oldest record"),
                Loss::Replay => (
                    stored.next().unwrap_or(first),
                    "goes on from those snapshots, and forgets the steps since: do not send them again",
                ),
                // Reading old input again would release its steps twice.
                Loss::State => (
                    stored.next().unwrap_or(end).max(first),
                    "starts those users afresh, without their own settings: give them again with `user set`",
                ),
            };
            scanner.commit(plan.input, number, next_offset)?;
            let old = stored.log.mark.unwrap_or_default();
            let replay = old.replay.map(|span| Span { from: span.from.max(first), ..span });
            let is_same_input = loss != Loss::Recreated && stored.log.mark.is_some();
            let mark = Bookmark {
                next_offset,
                users: stored.task.user_count(),
                partitions,
                input_time: None,
                replay: replay.filter(|span| is_same_input && span.from < span.until),
                retry_until: if is_same_input { old.retry_until } else { 0 },
                epoch: if is_same_input { old.epoch } else { jiff::Timestamp::now().as_millisecond() },
            };
            write_alone(config, (plan.changelog, number), bookmark::KEY, &json(&mark))?;
            accepted.push(format!("{}. {stage} {outcome}.", stored.describe(loss, &scanner)));
        }
    }
    Ok(accepted)
}
