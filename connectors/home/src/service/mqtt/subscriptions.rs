//! Subscribing a little at a time. A broker answers each subscription with its retained messages, and drops those
//! that overflow its queue for us: in Mosquitto, past `max_queued_messages`, which is 1,000.

use std::collections::VecDeque;

use rumqttc::v5::Client;
use rumqttc::v5::mqttbytes::QoS;
use rumqttc::v5::mqttbytes::v5::Filter;

/// The retained messages that one request is expected to bring. Those of two requests may be under way.
const MESSAGES_PER_REQUEST: usize = 256;
/// Those that a filter with a wildcard is taken to bring. Any other brings at most one.
const MESSAGES_PER_WILDCARD: usize = 64;

#[derive(Default)]
pub(super) struct Subscriptions {
    waiting: VecDeque<String>,
    is_unanswered: bool,
}

impl Subscriptions {
    pub fn add(&mut self, filters: impl IntoIterator<Item = String>) {
        self.waiting.extend(filters);
    }

    pub fn answered(&mut self) {
        self.is_unanswered = false;
    }

    pub fn are_done(&self) -> bool {
        self.waiting.is_empty() && !self.is_unanswered
    }

    /// Sends the next request, if the last one was answered. The broker must have nothing queued for us.
    pub fn send_next(&mut self, client: &Client) {
        let (mut request, mut expected) = (Vec::new(), 0);
        while !self.is_unanswered
            && expected < MESSAGES_PER_REQUEST
            && let Some(filter) = self.waiting.pop_front()
        {
            expected += if filter.contains(['+', '#']) { MESSAGES_PER_WILDCARD } else { 1 };
            request.push(Filter::new(filter, QoS::AtLeastOnce));
        }
        // If that fails the connection is gone, and the next one starts afresh.
        self.is_unanswered |= !request.is_empty() && client.try_subscribe_many(request).is_ok();
    }
}
