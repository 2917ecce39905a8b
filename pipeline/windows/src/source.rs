//! A file's bytes, on disk or in memory.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;

use bytes::Bytes;

use crate::Error;

pub(crate) enum Source {
    Disk(File),
    Memory(Bytes),
}

impl Source {
    pub fn open(path: &Path) -> Result<Self, Error> {
        File::open(path).map(Self::Disk).map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => Error::NotFound(path.display().to_string()),
            _ => Error::io(path)(cause),
        })
    }

    /// Copies at most the first `limit` bytes, and counts them.
    pub fn copy_to(&self, limit: u64, sink: &mut impl Write) -> io::Result<u64> {
        match self {
            Self::Disk(file) => {
                let mut file: &File = file;
                file.rewind()?;
                io::copy(&mut io::BufReader::with_capacity(1 << 16, file.take(limit)), sink)
            }
            Self::Memory(bytes) => {
                let bytes = &bytes[..limit.min(bytes.len() as u64) as usize];
                sink.write_all(bytes).map(|()| bytes.len() as u64)
            }
        }
    }

    /// The BLAKE3 hash of at most the first `limit` bytes, in hex. `place` is for error messages.
    pub fn hash(&self, limit: u64, place: &str) -> Result<String, Error> {
        let mut hasher = blake3::Hasher::new();
        self.copy_to(limit, &mut hasher).map_err(Error::io(Path::new(place)))?;
        Ok(hasher.finalize().to_string())
    }
}
