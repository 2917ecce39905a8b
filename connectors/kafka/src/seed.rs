//! Giving a new fleet users who have lived before.

use adaparl_edge::Stage;
use adaparl_schemas::{SmolStr, partition_of};
use rdkafka::producer::{BaseProducer, BaseRecord};

use crate::client::{self, Logged};
use crate::producing::{drain, json, send};
use crate::topics::Cluster;
use crate::worker::Plan;
use crate::worker::bookmark::{self, Bookmark};
use crate::{Error, KafkaConfig};

/// Fills the empty changelog of a stage that has never run. `snapshot` is asked with each user's rank in their partition.
pub fn seed<'a>(
    config: &KafkaConfig,
    stage: Stage,
    users: impl Iterator<Item = SmolStr>,
    snapshot: impl Fn(u64) -> &'a [u8],
) -> Result<(), Error> {
    let (cluster, changelog) = (Cluster::connect(config)?, Plan::of(stage).changelog);
    let (topic, partitions) = (config.topic(changelog), cluster.partitions(changelog)?);
    for partition in 0..partitions {
        if cluster.span(changelog, partition)?.1 > 0 {
            return Err(Error::WrongTopic { topic, problem: "has been written to already".to_owned() });
        }
    }
    let settings = client::producer(config, &[("delivery.report.only.error", "true")]);
    let producer: BaseProducer<Logged> = settings.create_with_context(Logged::default())?;
    let mut counts = vec![0; partitions as usize];
    for user in users {
        let partition = partition_of(user.as_bytes(), partitions);
        let rank = &mut counts[partition as usize];
        send(
            &producer,
            BaseRecord::to(&topic).partition(partition).key(user.as_bytes()).payload(snapshot(*rank)),
        )?;
        *rank += 1;
    }
    for (partition, users) in (0..).zip(counts) {
        let mark = json(&Bookmark { next_offset: 0, users, partitions, input_time: None });
        send(&producer, BaseRecord::to(&topic).partition(partition).key(bookmark::KEY).payload(&mark))?;
    }
    Ok(drain(&producer)?)
}
