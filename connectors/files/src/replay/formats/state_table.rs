//! A custom application's table: on each row a state, a reward, a label, or several of them.

use adaparl_schemas::SensorMap;

use super::event_table::LABEL;
use super::{FileFormat, Reader, Sink, TextRow, unread};
use crate::input::columns::{Columns, KeyColumns};
use crate::{Error, ReadOptions, Table};

pub(super) struct StateTable {
    table: Table,
    keys: KeyColumns,
    state: Option<usize>,
    reward: Option<usize>,
    label: Option<usize>,
}

impl StateTable {
    pub fn new(table: Table, options: &ReadOptions) -> Result<Self, Error> {
        let columns = Columns { table: &table, options, is_aside: false };
        let find = |ours| columns.find(ours, &[ours]);
        let (keys, state, reward) = (columns.keys(&[])?, find(SensorMap::STATE)?, find(SensorMap::REWARD)?);
        if state.or(reward).is_none() {
            return Err(columns.missing(SensorMap::STATE, SensorMap::STATE));
        }
        Ok(Self { keys, state, reward, label: columns.find("label", LABEL)?, table })
    }
}

impl Reader for StateTable {
    fn format(&self) -> FileFormat {
        FileFormat::StateTable
    }

    fn remark(&self) -> Option<String> {
        let read = [self.state, self.reward, self.label].into_iter().flatten();
        unread(&self.table, self.keys.uses().map(|(column, _)| column).chain(read))
    }

    fn read(&mut self, sink: &mut Sink<'_>) -> Result<(), Error> {
        while let Some(row) = self.table.next_row()? {
            let (owner, time) = (self.keys.owner(&row), self.keys.time.text(&row));
            let bare = TextRow { line: row.line(), owner, time, ..TextRow::default() };
            for (sensor, value) in
                [(SensorMap::REWARD, row.optional(self.reward)), (SensorMap::STATE, row.optional(self.state))]
            {
                if !value.is_empty() {
                    sink(&TextRow { sensor, value, ..bare })?;
                }
            }
            match row.optional(self.label) {
                "" => {}
                label => sink(&TextRow { label, ..bare })?,
            }
        }
        Ok(())
    }
}
