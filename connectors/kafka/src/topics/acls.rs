//! The rights that each side of the trust boundary needs, as `kafka-acls.sh` commands.

use adaparl_runtime::status::Component;

use crate::{KafkaConfig, Topic};

const TOPIC: &str = "--topic";
const GROUP: &str = "--group";

enum Name {
    Literal(String),
    /// All that starts with the fleet's prefix.
    Prefixed,
}

fn rule(config: &KafkaConfig, principal: &str, operations: &[&str], resource: &str, name: Name) -> String {
    let (name, pattern) = match name {
        Name::Literal(name) => (name, "literal"),
        Name::Prefixed => (config.named(""), "prefixed"),
    };
    let mut words =
        vec!["kafka-acls.sh", "--bootstrap-server", &config.brokers, "--add", "--allow-principal", principal];
    words.extend(operations.iter().flat_map(|operation| ["--operation", operation]));
    words.extend([resource, &name, "--resource-pattern-type", pattern]);
    shlex::Quoter::new().allow_nul(true).join(words).expect("only a NUL can be refused")
}

fn the_clouds_own(config: &KafkaConfig) -> impl Iterator<Item = Name> {
    [&config.actions_topic, &config.controls_topic].into_iter().flatten().cloned().map(Name::Literal)
}

/// The principal `cloud` may read the actions and write the controls. `trusted` may use all that starts with the prefix.
pub fn acls(config: &KafkaConfig, cloud: &str, trusted: &str) -> Vec<String> {
    const USE: &[&str] = &["Read", "Write", "DescribeConfigs"];
    let mut rules = vec![
        rule(config, cloud, &["Read"], TOPIC, Name::Literal(config.topic(Topic::Actions))),
        rule(config, cloud, &["Write"], TOPIC, Name::Literal(config.topic(Topic::Controls))),
        rule(config, cloud, &["Read"], GROUP, Name::Literal(config.named(Component::Cloud.name()))),
        rule(config, trusted, USE, TOPIC, Name::Prefixed),
        rule(config, trusted, &["Read"], GROUP, Name::Prefixed),
        rule(config, trusted, &["Write"], "--transactional-id", Name::Prefixed),
    ];
    rules.extend(the_clouds_own(config).map(|name| rule(config, trusted, USE, TOPIC, name)));
    let imported = [&config.import.topic, &config.import.settings_topic]
        .into_iter()
        .flatten()
        .cloned()
        .map(Name::Literal);
    rules.extend(imported.map(|name| rule(config, trusted, &["Read"], TOPIC, name)));
    rules
}

/// What `topics`, `restore` and `retire` need beyond the rights of the trusted side. No running process does.
pub fn operator_acls(config: &KafkaConfig, operator: &str) -> Vec<String> {
    let own = rule(config, operator, &["Create", "Delete", "AlterConfigs"], TOPIC, Name::Prefixed);
    let others =
        the_clouds_own(config).map(|name| rule(config, operator, &["Create", "AlterConfigs"], TOPIC, name));
    std::iter::once(own).chain(others).collect()
}
