//! A test's own Mosquitto on loopback, spoken to through Mosquitto's own clients.

use std::io::Write;
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use super::running::{Running, eventually};

pub struct Mosquitto {
    pub port: u16,
    process: Option<Running>,
    folder: TempDir,
}

/// Hears every message from its start.
pub struct Listener(Running);

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

impl Mosquitto {
    pub fn new() -> Self {
        Self::with("")
    }

    /// `settings` follow those of a listener that is open to all.
    pub fn with(settings: &str) -> Self {
        crate::sandbox::needs_a_server();
        let (port, folder) = (free_port(), TempDir::new().unwrap());
        // `user` counts only for root, who would otherwise lose the right to the folder.
        let config = format!(
            "user root\nper_listener_settings true\npersistence true\npersistence_location {}/\n\
             listener {port} 127.0.0.1\nallow_anonymous true\n{settings}",
            folder.path().display()
        );
        std::fs::write(folder.path().join("mosquitto.conf"), config).unwrap();
        let mut broker = Self { port, process: None, folder };
        broker.start();
        broker
    }

    fn start(&mut self) {
        let debians = PathBuf::from("/usr/sbin/mosquitto");
        let mut command = Command::new(if debians.exists() { debians } else { "mosquitto".into() });
        command.arg("-c").arg(self.folder.path().join("mosquitto.conf"));
        self.process.insert(Running::start(command)).prints(" running");
    }

    pub fn restart(&mut self) {
        self.process.take().unwrap().stop();
        self.start();
    }

    fn client(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.args(["-h", "127.0.0.1", "-p", &self.port.to_string(), "-q", "1"]);
        command
    }

    /// Publishes each line of `payloads`, and returns once the broker has acknowledged them.
    pub fn publish(&self, topic: &str, payloads: &str) {
        self.publish_with(&["-t", topic, if payloads.contains('\n') { "-l" } else { "-s" }], payloads);
    }

    pub fn retain(&self, topic: &str, payload: &str) {
        self.publish_with(&["-t", topic, "-s", "-r"], payload);
    }

    fn publish_with(&self, arguments: &[&str], input: &str) {
        let mut child = self.client("mosquitto_pub").args(arguments).stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        assert!(child.wait().unwrap().success());
    }

    /// Retains many messages over one connection, which Mosquitto's own client cannot.
    pub fn retain_all(&self, messages: &[(String, &str)]) {
        let options = rumqttc::MqttOptions::new("retain-all", "127.0.0.1", self.port);
        let (client, mut connection) = rumqttc::Client::new(options, messages.len());
        for (topic, payload) in messages {
            client.publish(topic, rumqttc::QoS::AtLeastOnce, true, *payload).unwrap();
        }
        let is_ack = |event: &_| matches!(event, rumqttc::Event::Incoming(rumqttc::Packet::PubAck(_)));
        connection.iter().map(Result::unwrap).filter(is_ack).nth(messages.len() - 1);
    }

    pub fn listen(&self) -> Listener {
        self.listen_to("#")
    }

    pub fn listen_to(&self, filter: &str) -> Listener {
        self.retain("listening", "yes");
        let mut command = self.client("mosquitto_sub");
        command.args(["-v", "-t", filter]).args(["-t", "listening"].iter().filter(|_| filter != "#"));
        let listener = Running::start(command);
        listener.prints("listening");
        Listener(listener)
    }
}

impl Listener {
    /// The JSON payloads on `topic` so far.
    pub fn heard(&self, topic: &str) -> Vec<Value> {
        let payload = |line: &str| serde_json::from_str(line.strip_prefix(topic)?.strip_prefix(' ')?).ok();
        self.0.printed().lines().filter_map(payload).collect()
    }

    /// Every message so far, a line each.
    pub fn all(&self) -> String {
        self.0.printed()
    }

    /// Waits for the message on `topic` with this index.
    #[track_caller]
    pub fn nth(&self, topic: &str, index: usize) -> Value {
        eventually(topic, || self.heard(topic).into_iter().nth(index))
    }

    /// Waits until the latest message on `topic` is as `wanted`.
    #[track_caller]
    pub fn latest(&self, topic: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        eventually(topic, || self.heard(topic).pop().filter(&wanted))
    }
}
