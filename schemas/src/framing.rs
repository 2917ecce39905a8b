//! Avro's single-object encoding: a marker, the schema's fingerprint, then the datum.

use std::borrow::Cow;

use apache_avro::Schema;
use apache_avro::rabin::Rabin;

use crate::Datum;

const MARKER: [u8; 2] = [0xC3, 0x01];

/// The length of the marker and the fingerprint.
pub const HEADER_BYTES: usize = 10;

/// No length inside a record of another schema may claim more than this, whatever bytes arrive.
const MAX_ALLOCATION_BYTES: usize = 4 << 20;

/// Why bytes are not the record that was expected. No message quotes the bytes: they may be private.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    /// The marker is missing.
    #[error("not in Avro's single-object encoding: it must start with C3 01 and a schema's fingerprint")]
    NotFramed,
    /// The fingerprint is not that of the expected schema.
    #[error("written with an unknown schema, whose fingerprint is {0:016x}")]
    UnknownSchema(u64),
    /// The datum does not follow its schema.
    #[error("the bytes do not follow the record's schema")]
    Malformed,
    /// Bytes are left after the datum.
    #[error("{0} bytes follow the end of the record")]
    TrailingBytes(usize),
}

/// A schema's CRC-64-AVRO fingerprint.
pub fn fingerprint(schema: &Schema) -> u64 {
    // Where it strips a logical type, apache-avro leaves `{"type":"long"}`. The specification, other
    // libraries and a second pass all give `"long"`.
    let plain = Schema::parse_str(&schema.canonical_form());
    let bytes = plain.as_ref().unwrap_or(schema).fingerprint::<Rabin>().bytes;
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// One record type's schema.
pub struct Format {
    /// The text of the `.avsc` file.
    pub source: &'static str,
    /// The parsed schema.
    pub schema: &'static Schema,
    /// What every encoded record starts with.
    pub header: [u8; HEADER_BYTES],
    earlier: Earlier,
}

/// The fingerprint of each schema that an earlier release had, and how its datum becomes today's.
pub(crate) type Earlier = &'static [(u64, fn(&[u8]) -> Cow<'_, [u8]>)];

impl Format {
    pub(crate) fn parse(source: &'static str, earlier: Earlier) -> Result<Self, apache_avro::Error> {
        apache_avro::util::max_allocation_bytes(MAX_ALLOCATION_BYTES);
        let schema: &'static Schema = Box::leak(Box::new(Schema::parse_str(source)?));
        let mut header = [0; HEADER_BYTES];
        header[..2].copy_from_slice(&MARKER);
        header[2..].copy_from_slice(&fingerprint(schema).to_le_bytes());
        Ok(Self { source, schema, header, earlier })
    }

    /// A datum in today's schema, from one written with the schema that has `fingerprint`. `None` if no
    /// release has had that schema.
    #[inline]
    pub fn upgrade<'a>(&self, fingerprint: u64, datum: &'a [u8]) -> Option<Cow<'a, [u8]>> {
        if fingerprint.to_le_bytes() == self.header[2..] {
            return Some(datum.into());
        }
        self.earlier.iter().find(|(released, _)| *released == fingerprint).map(|(_, upgrade)| upgrade(datum))
    }
}

/// A type with an Avro schema in this crate's folder.
pub trait Record: Datum {
    /// The schema.
    fn format() -> &'static Format;

    /// Appends the framed record to `bytes`.
    fn encode_into(&self, bytes: &mut Vec<u8>) {
        bytes.extend_from_slice(&Self::format().header);
        self.write(bytes);
    }

    /// The framed record.
    fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.encode_into(&mut bytes);
        bytes
    }

    /// Reads one framed record, written with this schema or an earlier release's.
    fn decode(bytes: &[u8]) -> Result<Self, DecodeError> {
        let framed = bytes.strip_prefix(&MARKER).and_then(<[u8]>::split_first_chunk::<8>);
        let (fingerprint, datum) = framed.ok_or(DecodeError::NotFramed)?;
        let fingerprint = u64::from_le_bytes(*fingerprint);
        let datum =
            Self::format().upgrade(fingerprint, datum).ok_or(DecodeError::UnknownSchema(fingerprint))?;
        let mut datum = &*datum;
        let record = Self::read(&mut datum).ok_or(DecodeError::Malformed)?;
        if datum.is_empty() { Ok(record) } else { Err(DecodeError::TrailingBytes(datum.len())) }
    }
}

/// Ties a type to its `.avsc` file and, if that has changed, to its earlier versions.
macro_rules! schema {
    ($record:ty, $file:literal) => {
        schema!($record, $file, &[]);
    };
    ($record:ty, $file:literal, $earlier:expr) => {
        impl $crate::Record for $record {
            fn format() -> &'static $crate::Format {
                static FORMAT: std::sync::LazyLock<$crate::Format> = std::sync::LazyLock::new(|| {
                    $crate::Format::parse(include_str!(concat!("../", $file)), $earlier).expect($file)
                });
                &FORMAT
            }
        }
    };
}
pub(crate) use schema;
