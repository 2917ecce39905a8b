//! Fetches schemas on a thread of its own, for a reader that must never wait for the registry.

use std::collections::HashMap;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

use adaparl_schemas::Record;
use apache_avro::Schema;

use super::registry::Registry;
use super::{Decoder, SchemaName, Unreadable};
use crate::{Error, KafkaConfig};

/// The cloud can write any ids, so the schemas and the bytes that wait are bounded.
const MAX_WAITING_IDS: usize = 64;
const MAX_WAITING_BYTES: usize = 16 << 20;
/// A lookup gives up after a few seconds, to let the others have their turn. The next record asks again.
const RETRIES: usize = 5;

/// Fetches unknown schemas from the registry on a thread, so that its caller never waits.
pub struct Lookups {
    requests: Sender<u32>,
    answers: Receiver<(u32, Result<Schema, Unreadable>)>,
    /// The values that wait for each schema, in their order.
    waiting: HashMap<u32, Vec<Vec<u8>>>,
    waiting_bytes: usize,
}

impl Lookups {
    /// Starts the thread.
    pub fn start(config: &KafkaConfig) -> Result<Self, Error> {
        let ((requests, asked), (answer, answers)) = (channel(), channel());
        if let Some(registry) = Registry::new(config)? {
            thread::spawn(move || {
                asked.iter().try_for_each(|id| answer.send((id, registry.schema(id, RETRIES, || ()))).ok())
            });
        }
        Ok(Self { requests, answers, waiting: HashMap::new(), waiting_bytes: 0 })
    }

    /// `None` if the value has to wait for its schema. It is then among those [`finished`](Self::finished) later.
    pub fn decode_or_defer<R: Record>(
        &mut self,
        decoder: &mut Decoder,
        value: Option<&[u8]>,
    ) -> Option<Result<R, Unreadable>> {
        let Some((id, value)) = value.and_then(|value| Some((decoder.id_to_fetch(value)?, value))) else {
            return Some(decoder.decode(value));
        };
        let is_new = !self.waiting.contains_key(&id);
        let has_room = self.waiting_bytes + value.len() <= MAX_WAITING_BYTES
            && self.waiting.len() + usize::from(is_new) <= MAX_WAITING_IDS;
        if !has_room || (is_new && self.requests.send(id).is_err()) {
            return Some(Err(Unreadable::NoAnswer(id)));
        }
        self.waiting_bytes += value.len();
        self.waiting.entry(id).or_default().push(value.to_vec());
        None
    }

    /// The values whose lookups have ended.
    pub fn finished<R: Record>(&mut self, decoder: &mut Decoder) -> Vec<Result<R, Unreadable>> {
        let mut records = Vec::new();
        for (id, schema) in self.answers.try_iter() {
            let learnt = schema.map(|schema| decoder.learn(SchemaName::Id(id), schema));
            for value in self.waiting.remove(&id).unwrap_or_default() {
                self.waiting_bytes -= value.len();
                records.push(learnt.clone().and_then(|()| decoder.decode(Some(&value))));
            }
        }
        records
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    use adaparl_schemas::{Control, HEADER_BYTES};

    use super::*;

    /// A registry that has the control's schema under the id 1, and answers 403 for any other.
    fn registry(status_of_subjects: u16) -> KafkaConfig {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let schema_registry = Some(format!("http://{}", listener.local_addr().unwrap()));
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let status = match request[0].split(' ').nth(1) {
                    Some("/schemas/ids/1") => 200,
                    Some("/subjects") => status_of_subjects,
                    _ => 403,
                };
                let body = serde_json::json!({ "schema": Control::format().source });
                write!(stream, "HTTP/1.1 {status} -\r\nConnection: close\r\n\r\n{body}").ok();
            }
        });
        KafkaConfig { schema_registry, ..KafkaConfig::default() }
    }

    fn control() -> Control {
        Control { user: "flat".into(), step: 1, time: 2, value: 20.0 }
    }

    fn framed(id: u32) -> Vec<u8> {
        [&[0][..], &id.to_be_bytes(), &control().encode()[HEADER_BYTES..]].concat()
    }

    #[test]
    fn a_403_is_an_unknown_id_unless_the_registry_refuses_everything() {
        let ask = |config| Registry::new(&config).unwrap().unwrap().schema(7, 1, || ()).unwrap_err();
        assert_eq!(ask(registry(200)), Unreadable::UnknownId(7));
        assert_eq!(ask(registry(403)), Unreadable::NoAnswer(7));
    }

    #[test]
    fn a_record_waits_for_its_schema_and_holds_up_no_other() {
        let config = registry(403);
        let mut decoder = Decoder::new(&config, Control::format()).unwrap();
        let mut lookups = Lookups::start(&config).unwrap();
        assert_eq!(lookups.decode_or_defer::<Control>(&mut decoder, Some(&framed(1))), None);
        let mut finished = std::iter::repeat_with(|| lookups.finished::<Control>(&mut decoder));
        assert_eq!(finished.find(|records| !records.is_empty()), Some(vec![Ok(control())]));

        let mut decode = |id| lookups.decode_or_defer::<Control>(&mut decoder, Some(&framed(id)));
        assert_eq!((2..100).filter(|&id| decode(id).is_none()).count(), MAX_WAITING_IDS);
        assert_eq!(decode(1), Some(Ok(control())));
    }
}
