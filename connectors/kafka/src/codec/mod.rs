//! Between the bytes on a topic and the one encoding that tasks speak: single-object, in our schemas.

mod lookups;
mod registry;
mod resolve;

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use adaparl_edge::BadSetting;
use adaparl_runtime::status::Status;
use adaparl_schemas::{Action, Control, DecodeError, Format, HEADER_BYTES, Record, fingerprint};
use apache_avro::Schema;

pub use self::lookups::Lookups;
use self::registry::Registry;
use self::resolve::Resolver;
use crate::{Encoding, Error, KafkaConfig, Topic};

/// Why a record's value cannot be read. No message quotes the value.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each has its message")]
pub enum Unreadable {
    #[error("the record has no value")]
    Empty,
    #[error(transparent)]
    Undecodable(#[from] DecodeError),
    #[error(
        "written with an unknown schema, whose fingerprint is {0:016x}: name its file in kafka.writer_schemas"
    )]
    UnknownFingerprint(u64),
    #[error("in Confluent's framing, but kafka.schema_registry is not set")]
    NoRegistry,
    #[error("framed with a schema's GUID, which is not supported: frame it with the schema's id")]
    Guid,
    #[error("the registry has no Avro schema with the id {0} that stands alone and that we may read")]
    UnknownId(u32),
    #[error("the registry has not answered for the schema with the id {0}")]
    NoAnswer(u32),
    #[error("its schema is not compatible with ours: {0}")]
    Incompatible(String),
    #[error("JSON must be an object with user, step, time in Unix milliseconds, and action or value")]
    WrongJson,
    #[error("JSON does not belong in this topic: send it to one that kafka.import.topic names")]
    Json,
}

/// Frames one topic's records as the config asks.
pub enum Framer {
    /// Avro's single-object encoding, which is what the stages write.
    SingleObject,
    /// Confluent's framing.
    Confluent {
        /// The schema's id in the registry.
        id: u32,
    },
    /// JSON, with the function that turns a single-object record into it.
    Json(fn(&[u8], &mut Vec<u8>)),
}

impl Framer {
    /// The framer for records of `format` on `topic`. It registers their schema, if there is a registry.
    pub fn new(config: &KafkaConfig, topic: Topic, format: &Format) -> Result<Self, Error> {
        fn as_json<R: Record + serde::Serialize>(record: &[u8], json: &mut Vec<u8>) {
            let record = R::decode(record).expect("a stage's own record");
            serde_json::to_writer(json, &record).expect("numbers and strings are JSON");
        }
        Ok(match (config.actions_format, topic) {
            (Encoding::Json, Topic::Actions) => Self::Json(as_json::<Action>),
            (Encoding::Json, Topic::Controls) => Self::Json(as_json::<Control>),
            _ => match Registry::new(config)? {
                Some(registry) => Self::Confluent {
                    id: registry.id_of(&format!("{}-value", config.topic(topic)), format.source)?,
                },
                None => Self::SingleObject,
            },
        })
    }

    /// The bytes to write for a single-object record.
    #[inline]
    pub fn frame<'a>(&self, record: &'a [u8]) -> Cow<'a, [u8]> {
        let mut buffer = Vec::new();
        match self {
            Self::SingleObject => return record.into(),
            Self::Confluent { id } => {
                buffer.reserve(record.len());
                buffer.push(0);
                buffer.extend(id.to_be_bytes());
                buffer.extend_from_slice(&record[HEADER_BYTES..]);
            }
            Self::Json(write) => write(record, &mut buffer),
        }
        buffer.into()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum SchemaName {
    Fingerprint(u64),
    Id(u32),
}

/// Reads one record type in either framing, and in any schema that resolves to ours.
pub struct Decoder {
    format: &'static Format,
    registry: Option<Registry>,
    status: Option<Arc<Status>>,
    /// `None` is our own schema under another name.
    writers: HashMap<SchemaName, Option<Resolver>>,
    buffer: Vec<u8>,
}

impl Decoder {
    /// A decoder of records of `format`.
    pub fn new(config: &KafkaConfig, format: &'static Format) -> Result<Self, Error> {
        let mut writers = HashMap::new();
        for path in &config.writer_schemas {
            let schema = read_schema(path)?;
            let name = SchemaName::Fingerprint(fingerprint(&schema));
            writers.insert(name, Some(Resolver::new(schema, format.schema)));
        }
        Ok(Self { format, registry: Registry::new(config)?, status: None, writers, buffer: Vec::new() })
    }

    /// While it waits for the registry, the stage is then alive but not ready.
    pub fn reporting_to(self, status: Arc<Status>) -> Self {
        Self { status: Some(status), ..self }
    }

    /// The record in our own encoding. It waits for as long as the registry is away.
    pub fn normalize<'a>(&'a mut self, value: Option<&'a [u8]>) -> Result<&'a [u8], Unreadable> {
        let value = value.ok_or(Unreadable::Empty)?;
        if value.starts_with(&self.format.header) {
            return Ok(value);
        }
        if value.trim_ascii_start().starts_with(b"{") {
            self.buffer = match self.format.header {
                header if header == Action::format().header => from_json::<Action>(value),
                header if header == Control::format().header => from_json::<Control>(value),
                _ => Err(Unreadable::Json),
            }?;
            return Ok(&self.buffer);
        }
        let (name, datum) = unframe(value)?;
        if let SchemaName::Fingerprint(fingerprint) = name
            && let Some(datum) = self.format.upgrade(fingerprint, datum)
        {
            self.buffer.clear();
            self.buffer.extend(self.format.header);
            self.buffer.extend_from_slice(&datum);
            return Ok(&self.buffer);
        }
        if !self.writers.contains_key(&name) {
            let schema = self.look_up(name)?;
            self.learn(name, schema);
        }
        self.buffer.clear();
        self.buffer.extend(self.format.header);
        match &self.writers[&name] {
            Some(resolver) => resolver.transcode(datum, &mut self.buffer)?,
            None => self.buffer.extend_from_slice(datum),
        }
        Ok(&self.buffer)
    }

    /// The record that a value holds.
    pub fn decode<R: Record>(&mut self, value: Option<&[u8]>) -> Result<R, Unreadable> {
        Ok(R::decode(self.normalize(value)?)?)
    }

    /// The id of the schema that the registry would be asked for, to read this value.
    fn id_to_fetch(&self, value: &[u8]) -> Option<u32> {
        match unframe(value) {
            Ok((name @ SchemaName::Id(id), _))
                if self.registry.is_some() && !self.writers.contains_key(&name) =>
            {
                Some(id)
            }
            _ => None,
        }
    }

    fn learn(&mut self, name: SchemaName, schema: Schema) {
        let is_ours = fingerprint(&schema) == fingerprint(self.format.schema);
        self.writers.insert(name, (!is_ours).then(|| Resolver::new(schema, self.format.schema)));
    }

    fn look_up(&self, name: SchemaName) -> Result<Schema, Unreadable> {
        match (name, &self.registry) {
            (SchemaName::Fingerprint(fingerprint), _) => Err(Unreadable::UnknownFingerprint(fingerprint)),
            (SchemaName::Id(_), None) => Err(Unreadable::NoRegistry),
            (SchemaName::Id(id), Some(registry)) => {
                let on_wait =
                    || self.status.iter().for_each(|status| status.report(status.positions(), false));
                // An outage is waited out, since a record that is good must not become a dead letter.
                registry.schema(id, usize::MAX, on_wait)
            }
        }
    }
}

fn from_json<R: Record + serde::de::DeserializeOwned>(json: &[u8]) -> Result<Vec<u8>, Unreadable> {
    serde_json::from_slice(json).map(|record: R| record.encode()).map_err(|_| Unreadable::WrongJson)
}

fn unframe(value: &[u8]) -> Result<(SchemaName, &[u8]), Unreadable> {
    let framed = match value {
        [0xC3, 0x01, rest @ ..] => rest
            .split_first_chunk()
            .map(|(name, datum)| (SchemaName::Fingerprint(u64::from_le_bytes(*name)), datum)),
        [0, rest @ ..] => {
            rest.split_first_chunk().map(|(id, datum)| (SchemaName::Id(u32::from_be_bytes(*id)), datum))
        }
        [1, ..] => return Err(Unreadable::Guid),
        _ => None,
    };
    Ok(framed.ok_or(DecodeError::NotFramed)?)
}

fn read_schema(path: &Path) -> Result<Schema, BadSetting> {
    let refuse = |cause: String| {
        BadSetting::new(
            "kafka.writer_schemas",
            format!("names {}, which is not an Avro schema: {cause}", path.display()),
        )
    };
    let text = std::fs::read_to_string(path).map_err(|cause| refuse(cause.to_string()))?;
    Schema::parse_str(&text).map_err(|cause| refuse(cause.to_string()))
}
