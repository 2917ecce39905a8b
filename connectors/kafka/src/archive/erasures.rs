//! The erasures that Kafka still has, as they bear on one topic's rows.

use std::collections::HashMap;

use adaparl_schemas::SmolStr;
use rdkafka::Message;
use rdkafka::message::BorrowedMessage;

use crate::erasure::Erasure;
use crate::scan::Scanner;
use crate::{Error, Topic};

pub struct Erased {
    /// The erasure's own offset.
    pub offset: i64,
    pub user: SmolStr,
    partition: i32,
    /// The user's rows before this offset must go.
    pub end: i64,
}

pub struct Erasures {
    rows: Topic,
    in_order: Vec<Erased>,
    ends: HashMap<SmolStr, i64>,
    is_following: bool,
}

impl Erasures {
    pub fn new(rows: Topic) -> Self {
        Self { rows, in_order: Vec::new(), ends: HashMap::new(), is_following: false }
    }

    pub fn catch_up(&mut self, scanner: &Scanner) -> Result<(), Error> {
        if !self.is_following {
            scanner.scan(Topic::Erasures, 0, || true, |message| self.add(message))?;
            self.is_following = true;
        }
        scanner.follow(|message| self.add(message))
    }

    fn add(&mut self, message: &BorrowedMessage) -> Result<(), Error> {
        let erasure = Erasure::read(message)?;
        let (end, Erasure { user, partition, .. }) = (erasure.end(self.rows), erasure);
        self.ends.insert(user.clone(), end);
        self.in_order.push(Erased { offset: message.offset(), user, partition, end });
        Ok(())
    }

    /// The offset after the last erasure.
    pub fn next(&self) -> i64 {
        self.in_order.last().map_or(0, |last| last.offset + 1)
    }

    pub fn covers(&self, user: &str, offset: i64) -> bool {
        self.ends.get(user).is_some_and(|&end| offset < end)
    }

    pub fn since(&self, offset: i64, partition: i32) -> impl Iterator<Item = &Erased> {
        let newer = &self.in_order[self.in_order.partition_point(|erased| erased.offset < offset)..];
        newer.iter().filter(move |erased| erased.partition == partition)
    }
}
