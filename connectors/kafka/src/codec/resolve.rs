//! Avro's schema resolution.
//!
//! apache-avro picks a union's branch by the shape of the value, and every record has the shape of an
//! empty one: a label would become a tick. The specification picks by name, and so do we.

use adaparl_schemas::DecodeError;
use apache_avro::Schema;
use apache_avro::reader::datum::GenericDatumReader;
use apache_avro::schema::{NamesRef, RecordSchema, ResolvedSchema};
use apache_avro::types::Value;
use apache_avro::writer::datum::GenericDatumWriter;

use super::Unreadable;

/// Rewrites data from a writer's schema in one of ours.
pub struct Resolver {
    theirs: Schema,
    ours: &'static Schema,
}

impl Resolver {
    pub fn new(theirs: Schema, ours: &'static Schema) -> Self {
        Self { theirs, ours }
    }

    pub fn transcode(&self, mut datum: &[u8], out: &mut Vec<u8>) -> Result<(), Unreadable> {
        let malformed = |_| DecodeError::Malformed;
        let reader = GenericDatumReader::builder(&self.theirs).build().map_err(malformed)?;
        let value = reader.read_value(&mut datum).map_err(malformed)?;
        if !datum.is_empty() {
            return Err(DecodeError::TrailingBytes(datum.len()).into());
        }
        let theirs = ResolvedSchema::new(&self.theirs).map_err(malformed)?;
        let ours = ResolvedSchema::new(self.ours).map_err(malformed)?;
        let names = Names { theirs: theirs.get_names(), ours: ours.get_names() };
        let value = names.resolve(value, &self.theirs, self.ours).map_err(Unreadable::Incompatible)?;
        let writer = GenericDatumWriter::builder(self.ours).build().map_err(malformed)?;
        writer.write_value_ref(out, &value).map_err(malformed)?;
        Ok(())
    }
}

/// The named types of both schemas.
struct Names<'a> {
    theirs: &'a NamesRef<'a>,
    ours: &'a NamesRef<'a>,
}

impl Names<'_> {
    fn resolve(&self, value: Value, theirs: &Schema, ours: &Schema) -> Result<Value, String> {
        let (theirs, ours) = (defined(theirs, self.theirs), defined(ours, self.ours));
        let unknown =
            || theirs.name().map_or("has another type".to_owned(), |name| format!("is a {}", name.name()));
        match (value, theirs, ours) {
            (Value::Union(index, value), Schema::Union(branches), _) => {
                self.resolve(*value, &branches.variants()[index as usize], ours)
            }
            (value, _, Schema::Union(branches)) => {
                let mut fitting = (0..).zip(branches.variants()).filter_map(|(index, branch)| {
                    let exact = std::mem::discriminant(theirs) == std::mem::discriminant(branch);
                    Some((exact, index, self.resolve(value.clone(), theirs, branch).ok()?))
                });
                let first = fitting.next().ok_or_else(unknown)?;
                let (_, index, value) = fitting.find(|(exact, ..)| *exact && !first.0).unwrap_or(first);
                Ok(Value::Union(index, Box::new(value)))
            }
            _ if theirs.name().map(|name| name.name()) != ours.name().map(|name| name.name()) => {
                Err(unknown())
            }
            (Value::Record(fields), Schema::Record(theirs), Schema::Record(ours)) => {
                self.record(fields, theirs, ours)
            }
            (Value::Array(items), Schema::Array(theirs), Schema::Array(ours)) => {
                let items = items.into_iter().map(|item| self.resolve(item, &theirs.items, &ours.items));
                items.collect::<Result<_, _>>().map(Value::Array)
            }
            (value, ..) => value.resolve(ours).map_err(|_| "has another type, or is out of range".to_owned()),
        }
    }

    fn record(
        &self,
        mut values: Vec<(String, Value)>,
        theirs: &RecordSchema,
        ours: &RecordSchema,
    ) -> Result<Value, String> {
        let fields = ours.fields.iter().map(|field| {
            let value = match (theirs.lookup.get(&field.name), &field.default) {
                (Some(&index), _) => {
                    let value = std::mem::replace(&mut values[index].1, Value::Null);
                    self.resolve(value, &theirs.fields[index].schema, &field.schema)
                }
                (None, Some(default)) => Value::try_from(default.clone())
                    .and_then(|default| default.resolve(&field.schema))
                    .map_err(|_| "is missing".to_owned()),
                (None, None) => Err("is missing".to_owned()),
            };
            value
                .map(|value| (field.name.clone(), value))
                .map_err(|problem| format!("{} {problem}", field.name))
        });
        fields.collect::<Result<_, _>>().map(Value::Record)
    }
}

/// The type that a reference stands for.
fn defined<'a>(schema: &'a Schema, names: &NamesRef<'a>) -> &'a Schema {
    match schema {
        Schema::Ref { name } => names.get(name).copied().unwrap_or(schema),
        _ => schema,
    }
}

#[cfg(test)]
mod tests {
    use adaparl_schemas::{Event, Observation, Reading, Record, Role, SensorEvent, Settings};
    use serde_json::json;

    use super::*;

    /// Writes `value` with the schema `theirs`, and reads it as ours.
    fn read<R: Record>(theirs: &serde_json::Value, value: Value) -> Result<R, Unreadable> {
        let theirs = Schema::parse(theirs.clone()).unwrap();
        let datum = GenericDatumWriter::builder(&theirs).build().unwrap().write_value_to_vec(value).unwrap();
        let mut bytes = R::format().header.to_vec();
        Resolver::new(theirs, R::format().schema).transcode(&datum, &mut bytes)?;
        Ok(R::decode(&bytes)?)
    }

    fn record<const N: usize>(fields: [(&str, Value); N]) -> Value {
        Value::Record(fields.map(|(name, value)| (name.to_owned(), value)).into())
    }

    /// A writer with its fields in another order, one more of them, and one kind of body.
    fn with_body(name: &str, body: serde_json::Value, value: Value) -> (serde_json::Value, Value) {
        let fields = json!([
            {"name": "body", "type": body}, {"name": "battery", "type": "int"},
            {"name": "time", "type": "long"}, {"name": "user", "type": "string"},
        ]);
        let value =
            record([("body", value), ("battery", 80.into()), ("time", 5_i64.into()), ("user", "a".into())]);
        (json!({"type": "record", "name": name, "fields": fields}), value)
    }

    fn event(body: serde_json::Value, value: Value) -> Result<Event, Unreadable> {
        let (schema, value) = with_body("SensorEvent", body, value);
        read::<SensorEvent>(&schema, value).map(|event| event.body)
    }

    #[test]
    fn every_kind_of_event_keeps_its_kind() {
        let settings =
            Settings { zeta: Some(0.1), stand_in: Some(vec!["away".into()]), ..Settings::default() };
        let label = Event::Label { state: Some("away".into()) };
        for body in [Event::Tick {}, Event::Erase {}, label, Event::Settings(Box::new(settings))] {
            let event = SensorEvent { user: "a".into(), time: 5, body };
            let format = SensorEvent::format();
            let mut bytes = format.header.to_vec();
            let resolver = Resolver::new(format.schema.clone(), format.schema);
            resolver.transcode(&event.encode()[format.header.len()..], &mut bytes).unwrap();
            assert_eq!(SensorEvent::decode(&bytes).unwrap(), event);
        }
    }

    #[test]
    fn a_new_symbol_becomes_the_default_and_an_int_a_double() {
        let role = json!({"type": "enum", "name": "Role", "symbols": ["radon", "bed"]});
        let fields = json!([{"name": "value", "type": "int"}, {"name": "sensor", "type": "string"}, {"name": "role", "type": role}]);
        let reading =
            record([("value", 7.into()), ("sensor", "s".into()), ("role", Value::Enum(0, "radon".into()))]);
        let expected = Reading {
            sensor: "s".into(),
            role: Some(Role::Ignore),
            value: adaparl_schemas::Value::Number(7.0),
        };
        let body = json!({"type": "record", "name": "Reading", "fields": fields});
        assert_eq!(event(body, reading), Ok(Event::Reading(expected)));
    }

    #[test]
    fn a_missing_field_takes_its_default_and_an_unknown_kind_is_refused() {
        let empty = |name| event(json!({"type": "record", "name": name, "fields": []}), record([]));
        assert_eq!(empty("Settings"), Ok(Event::Settings(Box::default())));
        assert_eq!(empty("Reboot"), Err(Unreadable::Incompatible("body is a Reboot".into())));
    }

    #[test]
    fn a_long_is_never_cut_to_an_int() {
        let ours: serde_json::Value = serde_json::from_str(Observation::format().source).unwrap();
        let mut estimate = ours["fields"][2]["type"][0].clone();
        estimate["fields"][0]["type"] = json!("long");
        let with_state = |state: i64| {
            let feedback = apache_avro::to_value(adaparl_schemas::Feedback::default()).unwrap();
            let value = record([("state", state.into()), ("label", Value::Null), ("feedback", feedback)]);
            let value = value.resolve(&Schema::parse(estimate.clone()).unwrap()).unwrap();
            let (schema, value) = with_body("Observation", estimate.clone(), value);
            read::<Observation>(&schema, value)
        };
        assert!(with_state(1).is_ok());
        assert!(matches!(with_state((1 << 32) + 1), Err(Unreadable::Incompatible(_))));
    }
}
