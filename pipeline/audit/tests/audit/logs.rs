//! Audits of logs that the tests write.

use std::fs;

use adaparl_audit::{AuditReport, Options, audit};
use adaparl_schemas::Decision;
use serde_json::Value;

/// A log's lines of one user, with the label as the state. A step with no label has none.
pub fn lines(user: &str, decisions: &[Decision]) -> String {
    let line = |row: &Decision| {
        format!("{},{user},{},{}\n", row.time / 1000, row.action, row.label.as_deref().unwrap_or(""))
    };
    decisions.iter().map(line).collect()
}

pub fn gate(limit: f64, secret: Option<&str>) -> Options {
    Options { max_advantage: Some(limit), secret: secret.map(Into::into), ..Options::default() }
}

pub fn audited(lines: &str, options: &Options) -> AuditReport {
    audited_table(&format!("time,user,action,state\n{lines}"), options)
}

pub fn audited_table(table: &str, options: &Options) -> AuditReport {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("log.csv");
    fs::write(&path, table).unwrap();
    audit(&[path], options, &|_| ()).unwrap()
}

pub fn json(report: &AuditReport) -> Value {
    serde_json::to_value(report).unwrap()
}

pub fn page(report: &AuditReport) -> String {
    file(report, AuditReport::HTML_FILE)
}

pub fn file(report: &AuditReport, name: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    report.write(folder.path()).unwrap();
    fs::read_to_string(folder.path().join(name)).unwrap()
}
