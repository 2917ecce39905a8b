//! How to reach the broker.

use std::net::IpAddr;
use std::time::Duration;

use rumqttc::v5::MqttOptions;
use rumqttc::v5::mqttbytes::QoS;
use rumqttc::v5::mqttbytes::v5::LastWill;
use rumqttc::{NetworkOptions, Transport};

use crate::MqttConfig;
use crate::service::secret;
use adaparl_edge::BadSetting;

pub(super) const NAME: &str = "adaparl";
const PASSWORD_VARIABLE: &str = "ADAPARL_MQTT_PASSWORD";

/// The broker sends no more until some of this many messages are acknowledged.
pub(super) const MAX_UNACKNOWLEDGED: u16 = 256;
/// How long the broker keeps messages for a service that is away.
const SESSION_SECONDS: u32 = 24 * 3600;

/// The config's `[mqtt]`, with its files read.
#[derive(Clone)]
pub struct Broker {
    host: String,
    port: u16,
    transport: Transport,
    login: Option<(String, String)>,
    client_id: Option<String>,
    base_topic: String,
}

impl Broker {
    /// `None` if the config names no broker.
    pub fn new(config: &MqttConfig) -> Result<Option<Self>, BadSetting> {
        let Some(host) = config.host.clone() else { return Ok(None) };
        let bare = !host.is_empty() && !host.contains('/') && (!host.contains(':') || host.starts_with('['));
        let problem = "must be a name or an address alone, such as localhost: the port is mqtt.port";
        BadSetting::unless(bare, "mqtt.host", problem)?;

        let password = match (std::env::var(PASSWORD_VARIABLE), &config.password_file) {
            (Ok(password), _) => Some(password),
            (_, Some(path)) => Some(secret::read_line("mqtt.password_file", path)?),
            _ => None,
        };
        BadSetting::unless(
            password.is_none() || config.username.is_some(),
            "mqtt.username",
            "must go with a password",
        )?;
        let is_exposed = password.is_some() && !is_loopback(&host) && !config.allow_plain_password;
        let login = config.username.clone().map(|username| (username, password.unwrap_or_default()));

        let identity =
            config.identity_file.as_deref().map(|path| secret::read_file("mqtt.identity_file", path));
        let transport = match (&config.ca_file, identity.transpose()?) {
            (Some(path), identity) => Transport::tls(
                secret::read_file("mqtt.ca_file", path)?,
                identity.map(|pem| (pem.clone(), pem)),
                None,
            ),
            (None, Some(_)) => return Err(BadSetting::new("mqtt.identity_file", "needs mqtt.ca_file")),
            (None, None) if config.tls => Transport::tls_with_default_config(),
            (None, None) => Transport::Tcp,
        };
        let problem = format_args!(
            "is false, so the password would go to {host} in plain text: set it to true, or set \
             mqtt.allow_plain_password if nobody else can listen on that network"
        );
        BadSetting::unless(!(is_exposed && matches!(transport, Transport::Tcp)), "mqtt.tls", problem)?;
        let port = config.port.unwrap_or(if matches!(transport, Transport::Tcp) { 1883 } else { 8883 });
        let (client_id, base_topic) = (config.client_id.clone(), config.base_topic.clone());
        Ok(Some(Self { host, port, transport, login, client_id, base_topic }))
    }

    /// The topic that says whether a service is `online` or `offline`.
    pub(super) fn presence_topic(&self, service: &str) -> String {
        format!("{}/{}-{service}", self.base_topic, self.client_id.as_deref().unwrap_or(NAME))
    }

    pub(super) fn address(&self) -> String {
        format!("{}:{}", self.host, self.port)
    }

    /// `default_id` stands in for `client_id` in the session, but not in topics, which scripts must be able to name.
    /// The broker drops a message of more than `max_bytes`, and does not send it.
    pub(super) fn options(&self, default_id: &str, service: &str, max_bytes: u32) -> MqttOptions {
        let mut network = NetworkOptions::new();
        network.set_tcp_nodelay(true);
        let id = self.client_id.as_deref().unwrap_or(default_id);
        let mut options = MqttOptions::new(format!("{id}-{service}"), &self.host, self.port);
        options
            .set_transport(self.transport.clone())
            .set_network_options(network)
            .set_keep_alive(Duration::from_secs(30))
            .set_clean_start(false)
            .set_session_expiry_interval(Some(SESSION_SECONDS))
            .set_manual_acks(true)
            .set_receive_maximum(Some(MAX_UNACKNOWLEDGED))
            // The client sets memory aside for as many, which is 65,535 by default.
            .set_outgoing_inflight_upper_limit(MAX_UNACKNOWLEDGED)
            .set_max_packet_size(Some(max_bytes))
            .set_last_will(LastWill::new(
                self.presence_topic(service),
                "offline",
                QoS::AtLeastOnce,
                true,
                None,
            ));
        if let Some((username, password)) = &self.login {
            options.set_credentials(username, password);
        }
        options
    }
}

fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost")
        || address.is_ok_and(|address| address.to_canonical().is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_goes_to_another_host_only_over_tls_or_on_request() {
        // Any file of text serves as a password, and nothing here connects.
        let login = |host: &str| MqttConfig {
            host: Some(host.to_owned()),
            username: Some("ana".to_owned()),
            password_file: Some("Cargo.toml".into()),
            ..MqttConfig::default()
        };
        let refusal = |config| Broker::new(&config).err().map(|bad| bad.key);
        for host in ["localhost", "127.0.0.1", "[::1]"] {
            assert_eq!(refusal(login(host)), None);
        }
        for host in ["broker.example", "192.0.2.1", "localhost.example"] {
            assert_eq!(refusal(login(host)).as_deref(), Some("mqtt.tls"));
            assert_eq!(refusal(MqttConfig { ca_file: Some("Cargo.toml".into()), ..login(host) }), None);
            assert_eq!(refusal(MqttConfig { allow_plain_password: true, ..login(host) }), None);
        }
    }
}
