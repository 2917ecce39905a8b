//! A manifest for files that have none: those of format 1, a replay's parts, or a stream whose manifest is lost.

use super::{Entry, Gap, Manifest};
use crate::{Error, Footer, Store, layout};

/// In the footer of a file that came from Kafka: the offset at which the stream ended with it.
const KAFKA_KEY: &str = "adaparl.kafka";

/// Whether files that are adopted get a checksum, at the price of reading them whole.
#[derive(Clone, Copy, PartialEq)]
pub enum Hashes {
    Compute,
    Skip,
}

impl Manifest {
    /// The footer of the files that are written with this manifest, from which a lost one is rebuilt.
    pub fn footer(&self) -> Footer {
        let version = if self.is_in_action_topic { 2 } else { 3 };
        let text = format!(r#"{{"version":"{version}","next_offset":{}}}"#, self.position.next_offset);
        (self.position.next_offset > 0).then(|| (KAFKA_KEY.to_owned(), text)).into_iter().collect()
    }

    /// The stored manifest or else one made from the files, and whether it is the stored one.
    /// `names`, those in the stream's folder, must have been listed before the call.
    pub fn find(
        store: &Store,
        stream: &str,
        names: &[String],
        hashes: Hashes,
    ) -> Result<(Self, bool), Error> {
        let (newest, stored) = Self::load(store, stream)?;
        let files = names.iter().filter(|name| layout::is_data(name));
        let last_written = files.clone().filter_map(|name| layout::serial_of(name)).max().unwrap_or(0);
        if let Some(manifest) = stored.filter(|stored| last_written <= stored.serial + 1) {
            return Ok((manifest, true));
        }
        let mut manifest = Self { serial: newest.max(last_written), ..Self::default() };
        manifest.adopt(store, stream, files.cloned().collect(), hashes)?;
        if manifest.serial > 0 {
            let cause =
                "its manifest was lost or damaged, so nothing shows that its files are all there".to_owned();
            manifest.gaps = vec![Gap { from: None, to: manifest.last_time, cause }];
        }
        Ok((manifest, false))
    }

    fn adopt(
        &mut self,
        store: &Store,
        stream: &str,
        names: Vec<String>,
        hashes: Hashes,
    ) -> Result<(), Error> {
        let (folder, mut follows_damage) = (store.within(stream), false);
        let mut in_decisions = None;
        for found in store.side_by_side(names, move |name| describe(&folder, name, hashes)) {
            let (mut entry, end) = found?;
            let next_offset = end.map(|end| end.next_offset);
            in_decisions = in_decisions.max(end.filter(|end| end.is_in_decisions).map(|end| end.next_offset));
            if let Some(start) = layout::offset_of(&entry.name) {
                // Each such file is named by the offset at which the one before it ended.
                let end = self.position.next_offset;
                if start > end && !follows_damage {
                    let cause = format!("the files of offsets {end} to {start} are missing");
                    self.gaps.push(Gap { from: self.last_time, to: None, cause });
                }
                follows_damage = next_offset.is_none();
                entry.first_time = entry.first_time.or(self.last_time.filter(|_| follows_damage));
                let damaged = self.files.iter_mut().rev().take_while(|earlier| earlier.last_time.is_none());
                damaged.for_each(|earlier| earlier.last_time = entry.first_time.filter(|_| !follows_damage));
                self.position.next_offset = end.max(start);
            }
            self.position.next_offset = self.position.next_offset.max(next_offset.unwrap_or(0));
            self.position.rows_end = self.position.next_offset;
            if let Some((first, last)) = entry.first_time.zip(entry.last_time) {
                self.note_rows(first, last);
            }
            self.files.push(entry);
        }
        if layout::is_of_actions(stream) {
            let end = in_decisions.unwrap_or(self.position.next_offset);
            (self.position.next_offset, self.position.rows_end) = (end, end);
            self.is_in_action_topic = end > 0 && in_decisions.is_none();
        }
        Ok(())
    }

    /// Rows of these times have come, which ends any gap that had no end yet.
    pub fn note_rows(&mut self, first: i64, last: i64) {
        for gap in self.gaps.iter_mut().filter(|gap| gap.to.is_none()) {
            // A replay's times can go back.
            (gap.from, gap.to) = (gap.from.filter(|from| *from <= first), gap.from.max(Some(first)));
        }
        self.last_time = self.last_time.max(Some(last));
    }
}

/// Where the stream ended with a file, as its footer says.
#[derive(Clone, Copy)]
struct End {
    next_offset: i64,
    is_in_decisions: bool,
}

/// A file's entry, and the end in its footer. An unreadable one has only its name.
fn describe(folder: &Store, name: String, hashes: Hashes) -> Result<(Entry, Option<End>), Error> {
    let file = match folder.read(&name).and_then(|file| file.check().map(|()| file)) {
        Err(Error::Content { .. } | Error::NotFound(_)) => {
            return Ok((Entry { name, ..Entry::default() }, None));
        }
        file => file?,
    };
    let blake3 = (hashes == Hashes::Compute).then(|| file.source.hash(u64::MAX, &file.name)).transpose()?;
    let kafka =
        file.footer().get(KAFKA_KEY).and_then(|text| serde_json::from_str::<serde_json::Value>(text).ok());
    let (first_time, last_time) = file.times().unzip();
    let entry = Entry { name, rows: file.row_count(), first_time, last_time, blake3, ..Entry::default() };
    let end = kafka.and_then(|kafka| {
        Some(End { next_offset: kafka["next_offset"].as_i64()?, is_in_decisions: kafka["version"] == "3" })
    });
    Ok((entry, end))
}
