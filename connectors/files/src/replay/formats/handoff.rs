//! Hands a reader's rows to a second thread, so that cutting a file and checking it take a core each.

use std::sync::mpsc::sync_channel;
use std::{io, mem, panic, thread};

use super::{Reader, TextRow};
use crate::Error;
use crate::input::Owner;

const BATCH_ROWS: usize = 2048;
const BATCH_BYTES: usize = 1 << 18;
const WAITING_BATCHES: usize = 4;

/// Rows with no text of their own, each with the ends of its texts in `text`.
#[derive(Default)]
struct Batch {
    text: String,
    rows: Vec<(TextRow<'static>, [usize; 8])>,
}

impl Batch {
    fn push(&mut self, row: &TextRow<'_>) {
        let &TextRow {
            line,
            time,
            owner: Owner { user, thermostat, zone },
            sensor,
            has_two_names,
            value,
            unit,
            label,
            class,
        } = row;
        let ends = [time, user, thermostat, zone, sensor, value, label, class].map(|text| {
            self.text.push_str(text);
            self.text.len()
        });
        self.rows.push((TextRow { line, has_two_names, unit, ..TextRow::default() }, ends));
    }

    fn is_full(&self) -> bool {
        self.rows.len() >= BATCH_ROWS || self.text.len() >= BATCH_BYTES
    }

    fn rows(&self) -> impl Iterator<Item = TextRow<'_>> {
        let mut start = 0;
        self.rows.iter().map(move |(row, ends)| {
            let [time, user, thermostat, zone, sensor, value, label, class] =
                ends.map(|end| &self.text[mem::replace(&mut start, end)..end]);
            TextRow { time, owner: Owner { user, thermostat, zone }, sensor, value, label, class, ..*row }
        })
    }
}

/// Of two errors, it gives the one that comes first in the file.
pub(in crate::replay) fn read_on_two_threads(
    reader: &mut dyn Reader,
    mut sink: impl FnMut(&TextRow<'_>) -> Result<(), Error> + Send,
) -> Result<(), Error> {
    let (sender, batches) = sync_channel::<Batch>(WAITING_BATCHES);
    thread::scope(|scope| {
        let taken = scope
            .spawn(move || batches.iter().try_for_each(|batch| batch.rows().try_for_each(|row| sink(&row))));
        let mut batch = Batch::default();
        let read = reader.read(&mut |row| {
            batch.push(row);
            // The sink has failed then, and its error is the one that counts.
            let has_hung_up = batch.is_full() && sender.send(mem::take(&mut batch)).is_err();
            if has_hung_up { Err(Error::Temporary(io::ErrorKind::BrokenPipe.into())) } else { Ok(()) }
        });
        sender.send(batch).ok();
        drop(sender);
        taken.join().unwrap_or_else(|panic| panic::resume_unwind(panic)).and(read)
    })
}
