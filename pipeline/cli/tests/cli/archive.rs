//! `archive check`, and gates on an archive with holes.

use std::fs;

use crate::sandbox::Sandbox;

#[test]
fn a_gate_that_would_pass_is_undecided_by_a_hole_which_it_names() {
    let sandbox = Sandbox::new();
    let homes = r#"--set sim.users=2 --set sim.days=14 --set sim.home.occupants=["irregular"]"#;
    sandbox.run(&format!("run --policy timer {homes} --no-audit --out run"));
    let gate = "audit run --secret away --max-advantage 0.5";
    sandbox.run(gate);
    assert!(sandbox.run("archive check run").contains("is whole: 13,440 rows"));
    let assert_hole = |flags: &str, words: &str| {
        for (status, command) in [(4, gate), (1, "archive check run")] {
            let said = sandbox.exits(status, &format!("{command} {flags}"));
            assert!(said.contains(words), "{said}");
        }
    };
    assert_hole("--to 2026-02-02", "it ends before --to");

    let actions = "run/windows/actions/part-01.parquet";
    let mut bytes = fs::read(sandbox.path(actions)).unwrap();
    bytes[40] ^= 1;
    sandbox.write(actions, bytes);
    assert_hole("", "part-01.parquet: it is damaged");

    for file in [actions, "run/windows/decisions/part-01.parquet"] {
        fs::remove_file(sandbox.path(file)).unwrap();
    }
    assert_hole("", "part-01.parquet: it is missing");
    assert!(sandbox.exits(2, "archive check nowhere").contains("is not one"));
}
