//! A file that can be read more than once.

use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read};
use std::path::Path;
use std::sync::Arc;

use tempfile::{NamedTempFile, TempPath};

use super::Text;
use crate::limits::{HEADER_SEARCH_LINES, MAX_LINE_BYTES};
use crate::{Error, Place, Problem};

const EXPORT: &str = "Export its rows as CSV or Parquet";
const UNPACK: &str = "Unpack it first, and give the folder or the file";

/// What people hand in by mistake: where its mark stands, the mark, what it is, and what to do.
const NOT_TEXT: &[(usize, &[u8], &str, &str)] = &[
    (0, b"PK\x03\x04", "a spreadsheet or a zip archive", "Save a spreadsheet as CSV; unpack an archive"),
    (0, b"\xd0\xcf\x11\xe0", "a spreadsheet", "Save it as CSV"),
    (
        0,
        b"SQLite format 3",
        "an SQLite database",
        "Export it with `sqlite3 -header -csv FILE 'SELECT ...'`. \
         In Home Assistant, open History, choose the entities and download the data as CSV",
    ),
    (8, b"DUCK", "a DuckDB database", "Export it with `COPY (SELECT ...) TO 'log.parquet'`"),
    (0, b"PGDMP", "a PostgreSQL dump", EXPORT),
    (0, b"Obj\x01", "an Avro file", EXPORT),
    (0, b"ARROW1", "an Arrow or Feather file", EXPORT),
    (0, b"PAR1", "Parquet", "Give it unpacked, where a table is expected"),
    (257, b"ustar\0", "a tar archive", UNPACK),
    (257, b"ustar  \0", "a tar archive", UNPACK),
];

#[derive(Clone)]
pub(crate) struct Source {
    path: Arc<Path>,
    /// A pipe or a bucket gives its bytes once, so they are kept here.
    copy: Option<Arc<TempPath>>,
    is_parquet: bool,
}

impl Source {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let source = Self { path: path.into(), copy: None, is_parquet: false };
        let file = source.file()?;
        let kind = file.metadata().map_err(|cause| source.failed(cause))?.file_type();
        if kind.is_dir() {
            return Err(source.failed(ErrorKind::IsADirectory.into()));
        }
        #[cfg(unix)]
        if std::os::unix::fs::FileTypeExt::is_char_device(&kind) {
            return Err(source
                .whole()
                .refuse(Problem::NotATable { kind: "a device", advice: "Give a file" }));
        }
        if kind.is_file() { source.sniffed() } else { Self::copy_of(path, file) }
    }

    pub fn copy_of(path: &Path, mut bytes: impl Read) -> Result<Self, Error> {
        let mut copy = NamedTempFile::new().map_err(Error::Temporary)?;
        io::copy(&mut bytes, &mut copy).map_err(Error::Temporary)?;
        Self { path: path.into(), copy: Some(Arc::new(copy.into_temp_path())), is_parquet: false }.sniffed()
    }

    fn sniffed(self) -> Result<Self, Error> {
        let mut magic = Vec::new();
        self.file()?.take(4).read_to_end(&mut magic).map_err(|cause| self.failed(cause))?;
        Ok(Self { is_parquet: magic == b"PAR1", ..self })
    }

    pub fn is_parquet(&self) -> bool {
        self.is_parquet
    }

    pub fn file(&self) -> Result<File, Error> {
        let path: &Path = self.copy.as_ref().map_or(&self.path, |copy| copy);
        File::open(path).map_err(|cause| self.failed(cause))
    }

    pub fn text(&self) -> Result<BufReader<Text>, Error> {
        Text::new(self.file()?).map(BufReader::new).map_err(|cause| self.failed(cause))
    }

    /// The first lines, to tell a file's format and find its header. Line `n` is at index `n - 1`.
    pub fn head(&self) -> Result<Vec<String>, Error> {
        let mut start = Vec::new();
        let read = self.text()?.take(2 * MAX_LINE_BYTES as u64).read_to_end(&mut start);
        read.map_err(|cause| self.failed(cause))?;
        let marked = NOT_TEXT
            .iter()
            .find(|(at, mark, ..)| start.get(*at..).is_some_and(|rest| rest.starts_with(mark)));
        let problem = match marked {
            Some(&(.., kind, advice)) => Problem::NotATable { kind, advice },
            None if start.iter().take(8).any(|&byte| byte == 0) => Problem::NotATable {
                kind: "binary data, or UTF-16 with no byte-order mark",
                advice: "Save it as CSV in UTF-8; only gzip is unpacked",
            },
            None if start.trim_ascii().is_empty() => Problem::Empty,
            None => {
                return Ok(String::from_utf8_lossy(&start)
                    .lines()
                    .take(HEADER_SEARCH_LINES)
                    .map(str::to_owned)
                    .collect());
            }
        };
        Err(self.whole().refuse(problem))
    }

    /// The BLAKE3 hash of the file as it lies.
    pub fn hash(&self) -> Result<blake3::Hash, Error> {
        Ok(blake3::Hasher::new().update_reader(self.file()?).map_err(|cause| self.failed(cause))?.finalize())
    }

    pub fn whole(&self) -> Place {
        Place { path: self.path.clone(), line: None, counts_rows: self.is_parquet }
    }

    pub fn at(&self, line: u64) -> Place {
        self.whole().at(line)
    }

    pub fn failed(&self, cause: io::Error) -> Error {
        self.whole().failed(cause)
    }
}
