//! Erasures that a predecessor has had since its backup, carried out in the restored fleet too.

use std::collections::HashMap;
use std::sync::Arc;

use adaparl_kafka::producing::{PlainProducer, json};
use adaparl_kafka::{Cluster, Error, Message, Scanner, Topic};
use adaparl_schemas::{Event, SensorEvent, SmolStr};
use adaparl_windows::user_hash;

use crate::Fleet;
use crate::erasure::{self, Ledger, Note};
use crate::record::lineage::Predecessor;

/// Those of a predecessor's erasures that `ours` lacks. The first are yet to be carried out in the restored fleet.
/// The second came before a backup that does not list its erasures, and only need to be noted.
pub(crate) fn later_erasures(predecessor: &Predecessor, theirs: Ledger, ours: &Ledger) -> [Ledger; 2] {
    let is_due = |time| predecessor.cut.is_some() || time >= predecessor.backed_up_at.as_millisecond();
    let lacking = theirs.0.into_iter().filter(|(hash, erased)| ours.lacks(hash, erased.time));
    let (due, earlier) = lacking.partition(|(_, erased)| is_due(erased.time));
    [Ledger(due), Ledger(earlier)]
}

impl Fleet {
    /// Asks for every erasure that a predecessor has had and this fleet has not. Gives their number.
    pub(crate) fn inherit_erasures(
        &self,
        predecessor: &Predecessor,
        theirs: &Arc<Cluster>,
    ) -> Result<usize, Error> {
        let (their_scanner, scanner) = (Scanner::new(Arc::clone(theirs), "reader")?, self.scanner("reader")?);
        let [due, mut noted] =
            later_erasures(predecessor, Ledger::read(&their_scanner)?, &Ledger::read(&scanner)?);
        let (count, mut requests) = (due.0.len(), Vec::new());
        if count > 0 {
            // A ledger has only hashes. A user's id is in a recent erasure, or in what this fleet keeps of them.
            let mut ids = self.ids_among(&due, &scanner)?;
            ids.extend(erasure::recent(&their_scanner)?.into_keys().map(|user| (user_hash(&user), user)));
            for (hash, erased) in due.0 {
                match erased.waiting.clone().or_else(|| ids.remove(&hash)) {
                    Some(user) => {
                        requests.push(SensorEvent { user, time: erased.time, body: Event::Erase {} })
                    }
                    None => drop(noted.0.insert(hash, erased)),
                }
            }
        }
        let producer = PlainProducer::new(&self.cluster.config)?;
        if !requests.is_empty() {
            // The backup has brought their homes back too.
            for SensorEvent { user, .. } in &requests {
                producer.send((Topic::Homes, 0), Some(user.as_bytes()), None)?;
            }
            producer.flush()?;
            self.request(&requests)?;
        }
        noted.note_as_inherited(&producer)?;
        Ok(producer.flush().map(|()| count)?)
    }

    fn ids_among(&self, ledger: &Ledger, scanner: &Scanner) -> Result<HashMap<String, SmolStr>, Error> {
        let mut ids = HashMap::new();
        let mut each = |message: &Message| {
            let user = message.key().and_then(|key| str::from_utf8(key).ok());
            let named = user.map(|user| (user_hash(user), SmolStr::new(user)));
            ids.extend(named.filter(|(hash, _)| ledger.0.contains_key(hash)));
            Ok(())
        };
        for topic in [Topic::InferChangelog, Topic::DecideChangelog, Topic::Homes] {
            for partition in 0..self.cluster.partitions(topic)? {
                scanner.scan(topic, partition, || true, &mut each)?;
            }
        }
        scanner.rest().map(|()| ids)
    }
}

impl Ledger {
    /// A hash does not tell its user's partition, and whoever reads these notes reads every partition.
    pub(crate) fn note_as_inherited(&self, producer: &PlainProducer) -> Result<(), Error> {
        for (hash, erased) in &self.0 {
            let note = json(&Note::Inherited { time: erased.time });
            producer.send((Topic::DecideChangelog, 0), Some(&Note::inherited_key(hash)), Some(&note))?;
        }
        Ok(())
    }
}
