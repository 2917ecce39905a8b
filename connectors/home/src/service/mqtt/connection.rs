//! One connection after another, on a thread of its own.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread;
use std::time::{Duration, Instant};

use rumqttc::v5::mqttbytes::v5::{DisconnectReasonCode, Packet, PubAckReason, Publish, SubscribeReasonCode};
use rumqttc::v5::{Client, ConnectionError, Event, MqttOptions, StateError};

/// With this many messages waiting, the connection is not read, which pushes back on the broker.
const INBOX: usize = 4096;
/// Room for requests to the client, which must never block. It is allocated as it is used.
const REQUESTS: usize = 1 << 20;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// Mosquitto before 2.0.15 gives no reason when it cuts a client off for another. A connection that ends this soon
/// may have been cut by the session's new owner, so a replica that is in doubt stays away for longer.
const SHORT_LIVED: Duration = Duration::from_secs(1);
const YIELDING_PAUSE: Duration = Duration::from_secs(30);

pub(super) enum ConnectionEvent {
    /// A connection is about to be made.
    Connecting,
    /// The broker took the connection. The client is of use only until it is lost.
    Connected(Client),
    /// One request's subscriptions stand.
    Subscribed,
    Message(Box<Publish>),
    Lost {
        /// Whether the broker said that another client has the session (reason code 0x8E).
        is_taken_over: bool,
    },
}

struct Connection {
    options: MqttOptions,
    /// The service and the broker's address, for the log.
    names: (String, String),
    events: SyncSender<ConnectionEvent>,
}

/// How a connection ended.
struct End {
    cause: String,
    is_taken_over: bool,
}

impl From<String> for End {
    fn from(cause: String) -> Self {
        Self { cause, is_taken_over: false }
    }
}

/// Keeps connecting until the receiver is dropped. `is_in_doubt` tells whether the session may be another's by now.
pub(super) fn open(
    options: MqttOptions,
    names: (String, String),
    is_in_doubt: impl Fn() -> bool + Send + 'static,
) -> Receiver<ConnectionEvent> {
    let (events, receiver) = sync_channel(INBOX);
    thread::spawn(move || Connection { options, names, events }.run(is_in_doubt));
    receiver
}

impl Connection {
    fn run(self, is_in_doubt: impl Fn() -> bool) {
        let (mut pause, mut last_cause) = (FIRST_PAUSE, String::new());
        // A session that has ended must not connect once more, and so cut off its new owner.
        while self.events.send(ConnectionEvent::Connecting).is_ok() {
            let (mut subscribed, mut is_leaving, started) = (false, false, Instant::now());
            let End { cause, is_taken_over } = self.connect(&mut subscribed, &mut is_leaving);
            if self.events.send(ConnectionEvent::Lost { is_taken_over }).is_err() || is_leaving {
                return;
            }
            if subscribed || cause != last_cause {
                let (service, address) = &self.names;
                tracing::warn!(
                    "{service} has no connection to the MQTT broker at {address}, and keeps trying: {cause}"
                );
            }
            pause = if subscribed { FIRST_PAUSE } else { LONGEST_PAUSE.min(2 * pause) };
            last_cause = cause;
            let yields = subscribed && started.elapsed() < SHORT_LIVED && is_in_doubt();
            thread::sleep(if yields { YIELDING_PAUSE } else { pause });
        }
    }

    /// Serves one connection, and gives the cause of its end. Each has a new client, so that no old
    /// set-point is sent again and no acknowledgement goes to the wrong message.
    fn connect(&self, subscribed: &mut bool, is_leaving: &mut bool) -> End {
        let (client, mut connection) = Client::new(self.options.clone(), REQUESTS);
        for event in connection.iter() {
            let event = match event {
                Err(cause) => {
                    let is_taken_over = matches!(
                        cause,
                        ConnectionError::MqttState(StateError::ServerDisconnect {
                            reason_code: DisconnectReasonCode::SessionTakenOver,
                            ..
                        })
                    );
                    return End { cause: cause.to_string(), is_taken_over };
                }
                Ok(Event::Incoming(Packet::ConnAck(_))) => ConnectionEvent::Connected(client.clone()),
                Ok(Event::Incoming(Packet::Publish(message))) => ConnectionEvent::Message(Box::new(message)),
                Ok(Event::Incoming(Packet::SubAck(answer))) => {
                    let is_refusal = |code: &&_| !matches!(code, SubscribeReasonCode::Success(_));
                    if let Some(code) = answer.return_codes.iter().find(is_refusal) {
                        return format!("it refused a subscription ({code:?})").into();
                    }
                    *subscribed = true;
                    ConnectionEvent::Subscribed
                }
                Ok(Event::Incoming(Packet::PubAck(answer))) => {
                    if !matches!(answer.reason, PubAckReason::Success | PubAckReason::NoMatchingSubscribers) {
                        tracing::warn!(
                            "the MQTT broker refused a message of {}: {:?}",
                            self.names.0,
                            answer.reason
                        );
                    }
                    continue;
                }
                Ok(Event::Outgoing(rumqttc::Outgoing::Disconnect)) => {
                    *is_leaving = true;
                    continue;
                }
                Ok(_) => continue,
            };
            if self.events.send(event).is_err() {
                break;
            }
        }
        "the service has ended".to_owned().into()
    }
}
