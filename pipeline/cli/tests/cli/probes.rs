//! A process's probes and metrics, read as Kubernetes and Prometheus read them.

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::fleet::broker::PATIENCE;
use crate::fleet::rig::eventually;

/// The flag that turns them on, at a free port.
pub const LISTEN: &str = "--set monitor.listen=127.0.0.1:0";

pub struct Probes(String);

impl Probes {
    /// Waits for the log to tell the address.
    #[track_caller]
    pub fn of(log: impl Fn() -> String) -> Self {
        let address =
            || Some(log().split_once("metrics are at http://")?.1.split_once(['\n', '"'])?.0.to_owned());
        eventually("the probes' address", || address().is_some());
        Self(address().unwrap())
    }

    /// The answer's status and body.
    pub fn get(&self, path: &str) -> (u16, String) {
        let (mut stream, mut answer) = (TcpStream::connect(&self.0).unwrap(), String::new());
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        write!(stream, "GET {path} HTTP/1.0\r\n\r\n").unwrap();
        stream.read_to_string(&mut answer).unwrap();
        (answer[9..12].parse().unwrap(), answer.split_once("\r\n\r\n").unwrap().1.to_owned())
    }

    pub fn is_ready(&self) -> bool {
        self.get("/readyz").0 == 200
    }

    /// The value of a series such as `users{stage="infer"}`, which has no prefix here.
    pub fn value(&self, series: &str) -> Option<u64> {
        let start = format!("adaparl_{series} ");
        self.get("/metrics").1.lines().find_map(|line| line.strip_prefix(&start)?.parse().ok())
    }

    #[track_caller]
    pub fn reaches(&self, series: &str, value: u64) {
        eventually(&format!("{series} to be {value}"), || self.value(series) == Some(value));
    }
}
