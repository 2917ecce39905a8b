//! One connection after another, on a thread of its own.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread;
use std::time::Duration;

use adaparl_runtime::status::{Metric, Status};
use rumqttc::v5::mqttbytes::QoS;
use rumqttc::v5::mqttbytes::v5::{Filter, Packet, PubAckReason, Publish, SubscribeReasonCode};
use rumqttc::v5::{Client, Event};

use super::Broker;

/// With this many messages waiting, the connection is not read, which pushes back on the broker.
const INBOX: usize = 4096;
/// Room for requests to the client, which must never block. It is allocated as it is used.
const REQUESTS: usize = 1 << 20;
const FILTERS_PER_PACKET: usize = 64;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

pub(super) enum ConnectionEvent {
    /// The broker took the connection. The client is of use only until it is lost.
    Connected(Client),
    /// Every subscription stands.
    Subscribed,
    Message(Box<Publish>),
    Lost,
}

struct Connection {
    broker: Broker,
    service: &'static str,
    filters: Vec<String>,
    status: Arc<Status>,
    events: SyncSender<ConnectionEvent>,
}

/// Keeps connecting until the receiver is dropped.
pub(super) fn open(
    broker: &Broker,
    service: &'static str,
    filters: Vec<String>,
    status: &Arc<Status>,
) -> Receiver<ConnectionEvent> {
    let (events, receiver) = sync_channel(INBOX);
    let connection =
        Connection { broker: broker.clone(), service, filters, status: Arc::clone(status), events };
    status.add(Metric::MqttDown, 1);
    thread::spawn(move || connection.run());
    receiver
}

impl Connection {
    fn run(self) {
        let (mut pause, mut last_cause) = (FIRST_PAUSE, String::new());
        loop {
            let mut subscribed = false;
            let cause = self.connect(&mut subscribed);
            if subscribed {
                self.status.add(Metric::MqttDown, 1);
            }
            if self.events.send(ConnectionEvent::Lost).is_err() {
                return;
            }
            if subscribed || cause != last_cause {
                let (service, address) = (self.service, self.broker.address());
                tracing::warn!(
                    "{service} has no connection to the MQTT broker at {address}, and keeps trying: {cause}"
                );
            }
            pause = if subscribed { FIRST_PAUSE } else { LONGEST_PAUSE.min(2 * pause) };
            last_cause = cause;
            thread::sleep(pause);
        }
    }

    /// Serves one connection, and gives the cause of its end. Each has a new client, so that no old
    /// set-point is sent again and no acknowledgement goes to the wrong message.
    fn connect(&self, subscribed: &mut bool) -> String {
        let (client, mut connection) = Client::new(self.broker.options(self.service), REQUESTS);
        let mut unanswered = 0;
        for filters in self.filters.chunks(FILTERS_PER_PACKET) {
            let filters = filters.iter().map(|filter| Filter::new(filter, QoS::AtLeastOnce));
            unanswered += usize::from(client.try_subscribe_many(filters).is_ok());
        }
        for event in connection.iter() {
            let event = match event {
                Err(cause) => return cause.to_string(),
                Ok(Event::Incoming(Packet::ConnAck(_))) => ConnectionEvent::Connected(client.clone()),
                Ok(Event::Incoming(Packet::Publish(message))) => ConnectionEvent::Message(Box::new(message)),
                Ok(Event::Incoming(Packet::SubAck(answer))) => {
                    let is_refusal = |code: &&_| !matches!(code, SubscribeReasonCode::Success(_));
                    if let Some(code) = answer.return_codes.iter().find(is_refusal) {
                        return format!("it refused a subscription ({code:?})");
                    }
                    unanswered = unanswered.saturating_sub(1);
                    if unanswered > 0 || std::mem::replace(subscribed, true) {
                        continue;
                    }
                    self.status.subtract(Metric::MqttDown, 1);
                    tracing::info!(
                        "{} is connected to the MQTT broker at {}",
                        self.service,
                        self.broker.address()
                    );
                    ConnectionEvent::Subscribed
                }
                Ok(Event::Incoming(Packet::PubAck(answer))) => {
                    if !matches!(answer.reason, PubAckReason::Success | PubAckReason::NoMatchingSubscribers) {
                        tracing::warn!(
                            "the MQTT broker refused a message of {}: {:?}",
                            self.service,
                            answer.reason
                        );
                    }
                    continue;
                }
                Ok(_) => continue,
            };
            if self.events.send(event).is_err() {
                break;
            }
        }
        "the service has ended".to_owned()
    }
}
