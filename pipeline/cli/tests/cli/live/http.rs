//! Readings over HTTP, and all that the server must turn away.

use std::io::{Read, Write};
use std::net::TcpStream;

use adaparl_schemas::Decision;

use super::running::{Running, eventually};
use crate::fleet::broker::PATIENCE;
use crate::probes::{LISTEN, Probes};
use crate::sandbox::Sandbox;

pub const TOKEN: &str = "the-token-of-the-flat";
const NEIGHBOURS: &str = "the-token-of-next-door";
const MOTION: &str = r#"{"sensor":"kitchen_motion","value":"on"}"#;

pub struct Server(String);

impl Server {
    pub fn of(process: &Running) -> Self {
        Self(process.prints("listening on http://"))
    }

    /// Sends a request for as long as the server takes it, and gives the status and the whole answer.
    fn send<'a>(&self, route: &str, headers: &str, body: impl IntoIterator<Item = &'a str>) -> (u16, String) {
        let mut stream = TcpStream::connect(&self.0).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        write!(stream, "POST /v1/homes/{route} HTTP/1.1\r\nHost: test\r\nConnection: close\r\n{headers}\r\n")
            .unwrap();
        let _ = body.into_iter().try_for_each(|part| stream.write_all(part.as_bytes()));
        // A server that hangs up on an unread body resets the connection after its answer.
        let mut answer = Vec::new();
        let _ = stream.read_to_end(&mut answer);
        let answer = String::from_utf8(answer).unwrap();
        (answer.split(' ').nth(1).expect("an answer").parse().unwrap(), answer)
    }

    pub fn post(&self, home: &str, token: &str, body: &str) -> (u16, String) {
        self.post_to(&format!("{home}/readings"), token, body)
    }

    pub fn post_to(&self, route: &str, token: &str, body: &str) -> (u16, String) {
        self.send(
            route,
            &format!("Authorization: Bearer {token}\r\nContent-Length: {}\r\n", body.len()),
            [body],
        )
    }
}

fn start(sandbox: &Sandbox, flags: &str) -> Running {
    sandbox.write("token", format!("{TOKEN}\n"));
    sandbox.write(
        "home.toml",
        "thermostat = { step_seconds = 1, unit = 'C' }\narchive.flush_seconds = 0\nhttp.listen = '127.0.0.1:0'\n\
         homes.flat.token_file = 'token'\nhomes.next-door.token_env = 'NEIGHBOURS'",
    );
    let mut command = sandbox.command(&format!("run --config home.toml --out out {flags}"));
    command.env("NEIGHBOURS", NEIGHBOURS);
    Running::start(command)
}

#[test]
fn only_a_homes_own_token_and_a_sane_body_get_in_and_an_answer_outlasts_a_kill() {
    let sandbox = Sandbox::new();
    let run = start(&sandbox, "");
    let server = Server::of(&run);
    let resting = run.peak_kilobytes();

    assert_eq!(server.send("flat/readings", "Content-Length: 0\r\n", []).0, 401);
    assert_eq!(server.post("flat", "a-token-that-nobody-has", MOTION).0, 401);
    for home in ["flat", "nobody", "next-door%2F..%2Fflat", "%2E%2E", "next-door%23"] {
        assert_eq!(server.post(home, NEIGHBOURS, MOTION).0, 403, "{home}");
    }
    assert_eq!(server.post("next-door/../flat", NEIGHBOURS, MOTION).0, 404);
    assert_eq!(server.post("next-door", NEIGHBOURS, r#"{"user":"flat","sensor":"bed","value":1}"#).0, 403);

    let (bearer, spaces) = (format!("Authorization: Bearer {NEIGHBOURS}\r\n"), " ".repeat(1 << 16));
    let chunk = format!("10000\r\n{spaces}\r\n");
    for (framing, part) in [("Content-Length: 1073741824", &spaces), ("Transfer-Encoding: chunked", &chunk)] {
        let mut parts_sent = 0;
        let gigabyte = std::iter::repeat_n(part.as_str(), 1 << 14).inspect(|_| parts_sent += 1);
        assert_eq!(server.send("next-door/readings", &format!("{bearer}{framing}\r\n"), gigabyte).0, 413);
        assert!(parts_sent < 1 << 10, "the server went on reading");
    }
    for opening in ["[", r#"{"value":"#] {
        assert_eq!(server.post("next-door", NEIGHBOURS, &opening.repeat(100_000)).0, 400);
    }
    let (status, answer) = server.post("next-door", NEIGHBOURS, r#"{"sensor":"temperature","value":70}"#);
    assert!(status == 422 && answer.contains("check the home's unit"), "{answer}");
    if let (Some(resting), Some(peak)) = (resting, run.peak_kilobytes()) {
        assert!(peak - resting < 32 << 10, "memory grew from {resting} kB to {peak} kB");
    }

    let (status, answer) = server.post("flat", TOKEN, MOTION);
    assert!(status == 200 && answer.contains(r#""accepted":1"#), "{answer}");
    drop(run);
    let run = start(&sandbox, "");
    let rows = eventually("a step", || {
        Some(sandbox.rows::<Decision>("out", "decisions")).filter(|rows| rows.len() > 1)
    });
    assert!(rows.iter().all(|row| row.user == "flat" && row.state.as_deref() == Some("working")));
    run.stop();
}

#[test]
fn a_home_that_posts_too_fast_is_told_to_wait_and_its_neighbour_is_not() {
    let sandbox = Sandbox::new();
    let run = start(&sandbox, &format!("--set http.requests_per_second=1 {LISTEN}"));
    let server = Server::of(&run);
    let answers = std::iter::repeat_with(|| server.post("flat", TOKEN, MOTION)).take(1000);
    let (taken, (status, answer)) = answers.enumerate().find(|(_, (status, _))| *status != 200).unwrap();
    assert!(taken >= 10 && status == 429 && answer.contains("retry-after: 1"), "after {taken}: {answer}");
    assert_eq!(server.post("next-door", NEIGHBOURS, MOTION).0, 200);

    let probes = Probes::of(|| run.printed());
    assert_eq!(probes.value(r#"refusals_total{stage="run",cause="too_fast"}"#), Some(1));
    assert_eq!(probes.value(r#"records_total{stage="run"}"#), Some(taken as u64 + 1));
    probes.reaches(r#"users_by_mi_bits{stage="run",le="+Inf"}"#, 2);
    assert!(probes.is_ready());
}

#[test]
fn tokens_are_not_served_in_plain_text_beyond_this_machine() {
    let refusal = Sandbox::new().exits(
        2,
        "run --out out --set homes.flat.zigbee2mqtt=z --set mqtt.host=127.0.0.1 --set http.listen=0.0.0.0:0",
    );
    assert!(refusal.contains("http.allow_plain_tokens"), "{refusal}");
}
