//! What a worker's probes, metrics and log tell.

use std::collections::HashMap;

use adaparl_kafka::Topic;
use adaparl_schemas::Decision;
use rdkafka::ClientConfig;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use serde_json::Value;

use super::broker::{self, PATIENCE};
use super::rig::{Rig, eventually};
use crate::probes::{LISTEN, Probes};

const USERS: u64 = 6;
const STEPS: u64 = USERS * 240;

/// A restore waits for as long as a transaction on its changelog is open.
fn hold_up_restores(rig: &Rig) -> BaseProducer {
    let producer: BaseProducer = ClientConfig::new()
        .set("bootstrap.servers", &rig.config.brokers)
        .set("transactional.id", &rig.config.prefix)
        .set("transaction.timeout.ms", "600000")
        .create()
        .unwrap();
    producer.init_transactions(PATIENCE).unwrap();
    producer.begin_transaction().unwrap();
    let topic = rig.config.topic(Topic::DecideChangelog);
    for partition in 0..rig.config.partitions {
        producer.send(BaseRecord::to(&topic).partition(partition).key("stranger").payload("")).unwrap();
    }
    producer.flush(PATIENCE).unwrap();
    producer
}

#[track_caller]
fn expect_distribution(probes: &Probes, last_bits: &HashMap<String, f64>) {
    for bound in ["+Inf", "2.0", "1.5", "1.0", "0.75", "0.5", "0.3", "0.2", "0.1", "0.05"] {
        let users = last_bits.values().filter(|&&bits| bits <= bound.parse().unwrap()).count();
        probes.reaches(&format!(r#"users_by_mi_bits{{stage="decide",le="{bound}"}}"#), users as u64);
    }
}

#[test]
fn a_restoring_worker_is_alive_and_lags_but_is_not_ready() {
    let rig = Rig::new(
        broker::shared(),
        &format!("--policy adaparl --set sim.users={USERS} --set sim.days=1 {LISTEN}"),
    );
    let stranger = hold_up_restores(&rig);
    rig.run("send");
    let worker = rig.spawn(rig.command("serve --out archive").env("ADAPARL_LOG_FORMAT", "json"));
    let probes = Probes::of(|| worker.log());
    eventually("infer to be ready, and not decide", || {
        let (status, text) = probes.get("/readyz");
        status == 503 && text.starts_with("not ready: decide")
    });
    eventually("its lag", || probes.value(r#"lag_records{stage="decide"}"#) >= Some(STEPS));
    assert_eq!(probes.get("/livez").0, 200);
    assert_eq!(probes.value(r#"partitions{stage="decide"}"#), Some(2));
    assert_eq!(probes.value(r#"records_total{stage="decide"}"#), Some(0));

    stranger.abort_transaction(PATIENCE).unwrap();
    eventually("readiness", || probes.is_ready());
    for stage in ["decide", "archive-actions", "archive-decisions"] {
        probes.reaches(&format!(r#"records_total{{stage="{stage}"}}"#), STEPS);
        probes.reaches(&format!(r#"lag_records{{stage="{stage}"}}"#), 0);
    }
    probes.reaches(r#"users{stage="infer"}"#, USERS);
    assert_eq!(probes.value(r#"restore_seconds_count{stage="decide"}"#), Some(2));
    assert!(probes.value(r#"commit_seconds_count{stage="decide"}"#) > Some(0));
    let decisions = broker::read::<Decision>(&rig.config, STEPS as usize).into_iter();
    let mut last_bits: HashMap<_, _> =
        decisions.map(|row| (row.user.to_string(), row.mi_bits.unwrap())).collect();
    expect_distribution(&probes, &last_bits);

    let (metrics, log) = (probes.get("/metrics").1, worker.log());
    assert!(last_bits.keys().all(|user| !metrics.contains(user) && !log.contains(user)), "{metrics}");
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().any(|line| line["message"] == "decide is ready" && line["partitions"] == 2));

    // The distribution comes back with the snapshots, and forgets an erased user.
    worker.stop();
    let heir = rig.start("serve --stage infer,decide");
    let probes = Probes::of(|| heir.log());
    expect_distribution(&probes, &last_bits);
    rig.run("user erase H1");
    last_bits.remove("H1").unwrap();
    expect_distribution(&probes, &last_bits);
}

#[test]
fn the_manual_lists_every_metric() {
    let manual = std::fs::read_to_string(crate::sandbox::in_repository("docs/monitoring.md")).unwrap();
    for (name, ..) in adaparl_runtime::status::Metric::ALL.iter().map(|metric| metric.describe()) {
        let is_listed = |suffix| manual.contains(&format!("| `adaparl_{name}{suffix}`"));
        assert!(is_listed("") || is_listed("_total"), "{name}");
    }
}
