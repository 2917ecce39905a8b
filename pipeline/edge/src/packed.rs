//! A value that is kept in memory as its postcard bytes, because it is seldom read and much larger when unpacked.
//!
//! A person's four times take about 100 bytes this way, and over 700 as a struct with a map.

use std::marker::PhantomData;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// It is serialised exactly as `T` is, so packing a field changes no snapshot and no export.
pub(crate) struct Packed<T>(Box<[u8]>, PhantomData<T>);

impl<T: Serialize + DeserializeOwned> Packed<T> {
    pub fn new(value: &T) -> Self {
        let bytes = postcard::to_stdvec(value).expect("a stored type has nothing that postcard refuses");
        // A copy, since the allocator keeps the spare room of a vector that is merely shrunk.
        Self(bytes.as_slice().into(), PhantomData)
    }

    pub fn unpack(&self) -> T {
        postcard::from_bytes(&self.0).expect("`new` wrote these bytes")
    }
}

impl<T: Serialize + DeserializeOwned> Serialize for Packed<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.unpack().serialize(serializer)
    }
}

impl<'de, T: Serialize + DeserializeOwned> Deserialize<'de> for Packed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::deserialize(deserializer).map(|value| Self::new(&value))
    }
}

#[cfg(test)]
mod tests {
    use adaparl_schemas::Settings;

    use super::*;

    #[test]
    fn it_is_stored_and_exported_as_its_value_is() {
        let keys = [("policy.wake".into(), "\"06:35\"".into())].into();
        let settings = Settings { zeta: Some(0.25), keys, ..Settings::default() };
        let (packed, bytes) = (Packed::new(&settings), postcard::to_stdvec(&settings).unwrap());
        assert_eq!(postcard::to_stdvec(&packed).unwrap(), bytes);
        assert_eq!(serde_json::json!(packed), serde_json::json!(settings));
        assert_eq!(postcard::from_bytes::<Packed<Settings>>(&bytes).unwrap().unpack(), settings);
    }
}
