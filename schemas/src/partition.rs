//! Which partition of a topic a user's records lie in.

/// The partition of a key, as Kafka's Java client chooses it.
pub fn partition_of(key: &[u8], partitions: i32) -> i32 {
    (murmur2::murmur2(key, murmur2::KAFKA_SEED) & 0x7fff_ffff) as i32 % partitions
}

#[cfg(test)]
mod tests {
    #[test]
    fn keys_are_placed_as_by_the_java_client() {
        // The hashes are those of Kafka's own UtilsTest.
        for (key, hash) in [("21", -973_932_308), ("foobar", -790_332_482), ("abc", 479_470_107_i32)] {
            assert_eq!(super::partition_of(key.as_bytes(), 1000), (hash & i32::MAX) % 1000);
        }
    }
}
