//! Settings from the environment.

use std::process::Output;

use crate::sandbox::Sandbox;

fn run(sandbox: &Sandbox, arguments: &str, variables: &[(&str, &str)]) -> (i32, String) {
    let Output { status, stderr, .. } =
        sandbox.command(arguments).envs(variables.iter().copied()).output().unwrap();
    (status.code().unwrap(), String::from_utf8(stderr).unwrap())
}

#[test]
fn variables_go_above_the_file_and_below_flags() {
    let sandbox = Sandbox::new();
    sandbox.write("mine.toml", "seed = 1\npolicy = { zeta = 0.1, p = 0.1, name = 'fixed' }\nsim.users = 1");
    let variables = [
        ("ADAPARL_CONFIG", "mine.toml"),
        ("ADAPARL_SEED", "2"),
        ("ADAPARL_POLICY__ZETA", "0.2"),
        ("ADAPARL_POLICY__P", "0.2"),
        ("ADAPARL_POLICY__NAME", ""),
        ("ADAPARL_POLICY__STAND_IN", r#"["sleeping"]"#),
        ("ADAPARL_SIM__DAYS", "1"),
        ("ADAPARL_SENSORS__HALL__MOTION", "living"),
        ("ADAPARL_MQTT__USERNAME", "12345"),
        // As Kubernetes sets them for Services named adaparl and adaparl-mqtt.
        ("ADAPARL_PORT", "tcp://10.0.0.1:9464"),
        ("ADAPARL_MQTT_PORT", "tcp://10.0.0.2:1883"),
        ("ADAPARL_MQTT_SERVICE_HOST", "10.0.0.2"),
    ];
    assert_eq!(
        run(&sandbox, "--set policy.p=0.3 run --no-audit --set sim.users=2 --out out", &variables),
        (0, String::new())
    );
    let recorded = std::fs::read_to_string(sandbox.path("out/config.toml")).unwrap();
    for line in [
        "seed = 2",
        "zeta = 0.2",
        "p = 0.3",
        "users = 2",
        r#"name = "fixed""#,
        r#"stand_in = ["sleeping"]"#,
        r#""hall.motion" = "living""#,
    ] {
        assert!(recorded.lines().any(|found| found == line), "{line} is not in\n{recorded}");
    }
}

#[test]
fn a_wrong_variable_is_named_and_no_secret_is_shown() {
    let sandbox = Sandbox::new();
    for (name, value, words) in [
        ("ADAPARL_POLICY__ZETTA", "1", "did you mean policy.zeta?"),
        ("ADAPARL_POLICY__ZETA", "7", "must be from 0 to 1, not 7"),
        ("ADAPARL_MQTT__PORT", "70000", "expected u16"),
        ("ADAPARL_MQTT__PASSWORD", "sesame", "did you mean mqtt.password_file?"),
        ("ADAPARL_KAFKA__CLIENT", "sasl.password=sesame", "expected a map"),
        ("ADAPARL_KAFKA__CLIENT__SASL__PASWORD", "sesame", "No such configuration property"),
        ("ADAPARL_MONITOR__LISTEN", "9464", "must be a free host:port"),
        ("ADAPARL_LOG_FORMAT", "xml", "must be text or json"),
        ("ADAPARL_LOG", "adaparl=loud", "filter"),
    ] {
        // With a sound key beside it, the wrong one must still be the one that is named.
        let sound = if name.ends_with("PASWORD") { "--set kafka.client.client.rack=a" } else { "" };
        let (status, printed) =
            run(&sandbox, &format!("cloud --brokers 127.0.0.1:1 {sound}"), &[(name, value)]);
        let is_clear = printed.starts_with(&format!("error: {name}: ")) && printed.contains(words);
        assert!(status == 2 && is_clear && !printed.contains("sesame"), "{name}: {printed}");
    }
}

#[test]
fn a_json_log_holds_the_warning_of_a_single_underscore_and_the_last_error() {
    let variables = [("ADAPARL_LOG_FORMAT", "json"), ("ADAPARL_KAFKA_BROKERS", "localhost:1")];
    let (status, printed) = run(&Sandbox::new(), "serve", &variables);
    let lines: Vec<serde_json::Value> =
        printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let says = |index: usize, level, words| {
        lines[index]["level"] == level && lines[index]["message"].as_str().unwrap().contains(words)
    };
    assert!(says(0, "WARN", "use ADAPARL_KAFKA__BROKERS"), "{printed}");
    assert!(says(1, "ERROR", "serve needs a secret key") && status == 2, "{printed}");
}
