//! A file that can be read more than once.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::path::Path;
use std::sync::Arc;

use adaparl_schemas::SmolStr;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use tempfile::{NamedTempFile, TempPath};

use super::Lines;
use crate::limits::{GZIP_ALLOWANCE_BYTES, MAX_GZIP_RATIO};
use crate::{Error, Place, Problem};

const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

#[derive(Clone)]
pub(crate) struct Source {
    path: Arc<Path>,
    /// A pipe gives its bytes only once, so they are kept here.
    copy: Option<Arc<TempPath>>,
}

impl Source {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let mut source = Self { path: path.into(), copy: None };
        let mut file = source.file()?;
        let kind = file.metadata().map_err(|cause| source.failed(cause))?.file_type();
        if kind.is_dir() {
            return Err(source.failed(ErrorKind::IsADirectory.into()));
        }
        #[cfg(unix)]
        if std::os::unix::fs::FileTypeExt::is_char_device(&kind) {
            return Err(source.whole().refuse(Problem::NotText("a device")));
        }
        if !kind.is_file() {
            let mut copy = NamedTempFile::new().map_err(Error::Temporary)?;
            io::copy(&mut file, &mut copy).map_err(Error::Temporary)?;
            source.copy = Some(Arc::new(copy.into_temp_path()));
        }
        Ok(source)
    }

    fn file(&self) -> Result<File, Error> {
        let path: &Path = self.copy.as_ref().map_or(&self.path, |copy| copy);
        File::open(path).map_err(|cause| self.failed(cause))
    }

    /// The text from its start: unpacked, and in UTF-8 if a byte-order mark says that it is not.
    pub fn lines(&self) -> Result<Lines, Error> {
        let file = self.file()?;
        let size = file.metadata().map_err(|cause| self.failed(cause))?.len();
        let mut file = BufReader::new(file);
        let packed = file.fill_buf().map_err(|cause| self.failed(cause))?.starts_with(GZIP_MAGIC);
        let (bytes, allowance): (Box<dyn Read + Send>, _) = if packed {
            (
                Box::new(MultiGzDecoder::new(file)),
                size.saturating_mul(MAX_GZIP_RATIO).max(GZIP_ALLOWANCE_BYTES),
            )
        } else {
            (Box::new(file), u64::MAX)
        };
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        Lines::new(self.clone(), Box::new(text), allowance)
    }

    /// The BLAKE3 hash of the file as it lies, in hex.
    pub fn hash(&self) -> Result<String, Error> {
        let mut hasher = blake3::Hasher::new();
        hasher.update_reader(self.file()?).map_err(|cause| self.failed(cause))?;
        Ok(hasher.finalize().to_string())
    }

    /// The user of rows that name none: `flat-4` for `flat-4.csv` and `flat-4.csv.gz`.
    pub fn stem(&self) -> SmolStr {
        let packed = self.path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"));
        let name = if packed { &self.path.with_extension("") } else { &*self.path };
        name.file_stem().unwrap_or(name.as_os_str()).to_string_lossy().into()
    }

    pub fn whole(&self) -> Place {
        Place { path: self.path.clone(), line: None }
    }

    pub fn at(&self, line: u64) -> Place {
        Place { path: self.path.clone(), line: Some(line) }
    }

    /// Sorts a failure to read into the input's fault and the machine's.
    pub fn failed(&self, cause: io::Error) -> Error {
        use ErrorKind::*;
        match cause.kind() {
            NotFound | PermissionDenied | IsADirectory | NotADirectory | InvalidFilename | InvalidInput
            | InvalidData | UnexpectedEof => self.whole().refuse(Problem::Unreadable(cause)),
            _ => Error::Read { place: self.whole(), cause },
        }
    }
}
