//! CSV, however it was saved.

use std::io::{BufReader, Read, Take};

use csv::{ByteRecord, Reader, ReaderBuilder, StringRecord};

use super::header::{Header, Split};
use super::{Records, Storage};
use crate::limits::{MAX_COLUMNS, MAX_LINE_BYTES};
use crate::text::{Lines, Source, Text};
use crate::{Error, Problem};

const SEPARATORS: [u8; 4] = *b",;\t|";

/// A title may give this many times, such as a start, an end and the export's own. More are rows.
const TITLE_TIMES: usize = 5;

/// The column that is added for the `#,Thermostat,identifier,N` above an ecobee report's header.
pub(crate) const THERMOSTAT_COLUMN: &str = "Thermostat identifier";

pub(super) fn open(
    source: &Source,
    head: &[String],
    is_expected: impl Fn(&str) -> bool,
) -> Result<(Header, Box<dyn Records>), Error> {
    if let Some(problem) = head.first().and_then(|line| tool_output(line)) {
        return Err(source.whole().refuse(problem));
    }
    let splits = splits(source, head)?;
    let mut header =
        Header::find(&splits, is_expected).ok_or_else(|| source.whole().refuse(Problem::NoRows))?;
    let (Storage::Csv(separator), Some(lines_above)) = (header.storage, header.line) else {
        return Err(source.whole().refuse(Problem::NoRows));
    };
    let is_row =
        |split: &&Split| split.line < lines_above && split.separator == separator && split.has_time();
    if splits.iter().filter(is_row).filter(|split| split.cells.len() > 1).count() > TITLE_TIMES {
        return Err(source.at(lines_above).refuse(Problem::RowsAboveHeader));
    }
    if has_row_names(
        Vec::from_iter(
            splits.iter().filter(|split| split.line > lines_above && split.separator == separator),
        ),
        &header,
    ) {
        header.names.insert(0, String::new());
        header.aliases.clear();
    }
    let mut title = splits.iter().take_while(|split| split.line < lines_above);
    let thermostat = title.find_map(|split| thermostat(split.cells.iter().map(String::as_str)));
    let rows = below(source, separator, &header, thermostat.clone())?;
    header.names.extend(thermostat.map(|_| THERMOSTAT_COLUMN.to_owned()));
    header.line = header.line.filter(|&line| line > 0);
    Ok((header, rows))
}

/// R's `write.table` starts each row with its name, for which the header has no cell.
fn has_row_names(rows: Vec<&Split>, header: &Header) -> bool {
    let is_counted =
        rows.windows(2).all(|pair| pair[0].cells[0].parse::<u32>().ok() < pair[1].cells[0].parse().ok());
    let has_one_more = |row: &&Split| row.cells.len() == header.names.len() + 1;
    // A comma too many, as a decimal one, would leave a time or a user first. One at each line's end leaves nothing after it.
    rows.len() > 1
        && rows.iter().all(has_one_more)
        && is_counted
        && rows[0].cells[0].parse::<u32>().is_ok_and(|first| first < 10_000_000)
        && rows.iter().any(|row| !row.cells[header.names.len()].is_empty())
}

pub(super) fn below(
    source: &Source,
    separator: u8,
    header: &Header,
    thermostat: Option<String>,
) -> Result<Box<dyn Records>, Error> {
    let (mut lines, lines_above) = (Lines::new(source)?, header.line.unwrap_or(0));
    while lines.number() < lines_above && lines.advance()? {}
    let (reader, names) = (reader(separator, lines.into_rest().take(0)), header.names.clone());
    Ok(Box::new(Rows {
        source: source.clone(),
        reader,
        lines_above,
        spare: None,
        columns: names.len(),
        names,
        thermostat,
    }))
}

fn reader<R: Read>(separator: u8, text: R) -> Reader<R> {
    ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text)
}

fn splits(source: &Source, head: &[String]) -> Result<Vec<Split>, Error> {
    let mut splits = Vec::new();
    for (line, text) in (1..).zip(head).filter(|(_, text)| !text.trim().is_empty()) {
        let present: Vec<_> = SEPARATORS.into_iter().filter(|mark| text.as_bytes().contains(mark)).collect();
        for &separator in if present.is_empty() { &SEPARATORS[..1] } else { &present } {
            let Some(Ok(cells)) = reader(separator, text.as_bytes()).into_records().next() else { continue };
            if cells.len() > MAX_COLUMNS {
                return Err(source.at(line).refuse(Problem::WideRow));
            }
            splits.push(Split {
                line,
                separator,
                cells: cells.iter().map(|cell| unpadded(cell).to_owned()).collect(),
            });
        }
    }
    Ok(splits)
}

/// Messages in another program's wrapping, by their first line.
fn tool_output(line: &str) -> Option<Problem> {
    if line.contains("MQTT publish: topic") {
        let advice = "Download the same sensors' History from Home Assistant as CSV, or let `adaparl run` listen to MQTT";
        return Some(Problem::NotATable { kind: "zigbee2mqtt's own log", advice });
    }
    let has_prefix = ["CreateTime:", "LogAppendTime:", "NO_TIMESTAMP", "Partition:", "Offset:"]
        .iter()
        .any(|prefix| line.starts_with(prefix));
    (has_prefix || line.contains("\t{\"") && line.ends_with('}')).then_some(Problem::KafkaDump)
}

fn thermostat<'a>(mut cells: impl Iterator<Item = &'a str>) -> Option<String> {
    cells.by_ref().take(3).eq(["#", "Thermostat", "identifier"]).then(|| cells.next())?.map(str::to_owned)
}

struct Rows {
    source: Source,
    reader: Reader<Take<BufReader<Text>>>,
    lines_above: u64,
    names: Vec<String>,
    columns: usize,
    thermostat: Option<String>,
    /// Read into next, so that a row allocates nothing.
    spare: Option<ByteRecord>,
}

impl Rows {
    fn read(&mut self, record: &mut ByteRecord) -> Result<Option<u64>, Error> {
        // The reader's buffer is smaller than the limit, so twice the limit cuts off no row that is within it.
        self.reader.get_mut().set_limit(2 * MAX_LINE_BYTES as u64);
        let before = self.reader.position().line();
        let found = self.reader.read_byte_record(record).map_err(|cause| match cause.into_kind() {
            csv::ErrorKind::Io(cause) => self.source.failed(cause),
            other => self.source.whole().refuse(Problem::Other(format!("{other:?}"))),
        })?;
        let is_cut_off = self.reader.get_ref().limit() == 0;
        if !found && !is_cut_off {
            return Ok(None);
        }
        let (bytes, after) = (record.as_slice(), self.reader.position().line());
        let inner_lines = memchr::memchr_iter(b'\n', bytes).count() as u64;
        // Every line has an end, and only a quote that never closes takes the last one into its cell.
        let is_open = self.reader.get_ref().get_ref().get_ref().has_ended();
        let line = self.lines_above + (after - inner_lines - u64::from(!is_open && !is_cut_off)).max(before);
        let is_long = is_cut_off || bytes.len() + record.len() > MAX_LINE_BYTES + 1;
        let problem = match () {
            () if is_open || is_long && inner_lines > 0 => Problem::OpenQuote,
            () if is_long => Problem::LongLine,
            () if record.len() > MAX_COLUMNS => Problem::WideRow,
            () => return Ok(Some(line)),
        };
        Err(self.source.at(line).refuse(problem))
    }
}

impl Records for Rows {
    fn allow_marker(&mut self) {
        self.columns = self.names.len() + 1;
    }

    fn next(&mut self, record: &mut StringRecord) -> Result<Option<u64>, Error> {
        loop {
            let mut bytes = self.spare.take().unwrap_or_default();
            let Some(line) = self.read(&mut bytes)? else { return Ok(None) };
            let refuse = |problem| self.source.at(line).refuse(problem);
            let text = StringRecord::from_byte_record(bytes).map_err(|_| refuse(Problem::NotUtf8))?;
            self.spare = Some(std::mem::replace(record, text).into_byte_record());
            let (cells, columns) = (|| record.iter().map(unpadded), self.columns);
            // Where reports were joined, the next one's title follows the last row, perhaps on the same line.
            let title = self.thermostat.as_ref().and_then(|_| cells().position(|cell| cell == "#"));
            let mut own = cells().take(title.unwrap_or(usize::MAX));
            if own.clone().skip(columns).any(|cell| !cell.is_empty()) {
                return Err(refuse(Problem::ExtraCells { cells: record.len(), columns: self.names.len() }));
            }
            let is_row = !own.clone().eq(self.names.iter().map(String::as_str))
                && own.find(|cell| !cell.is_empty()).is_some_and(|first| first != "```");
            let next_thermostat = title.and_then(|title| thermostat(cells().skip(title)));
            record.truncate(title.unwrap_or(columns).min(columns));
            (record.len()..columns).for_each(|_| record.push_field(""));
            record.extend(&self.thermostat);
            self.thermostat = next_thermostat.or(self.thermostat.take());
            if is_row {
                return Ok(Some(line));
            }
        }
    }
}

/// The cell without the padding around it.
pub(super) fn unpadded(cell: &str) -> &str {
    let is_plain = |byte: Option<&u8>| byte.is_none_or(u8::is_ascii_alphanumeric);
    if is_plain(cell.as_bytes().first()) && is_plain(cell.as_bytes().last()) {
        return cell;
    }
    let bare = cell.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\0' | '\u{feff}' | '\u{200b}'));
    // After a space or a byte-order mark, the parser takes a quote for part of the text.
    let quoted = bare.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    quoted.filter(|_| !cell.starts_with('"')).map_or(bare, str::trim)
}
