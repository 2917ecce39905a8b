//! The binary among a shell's other tools.

use std::process::{Command, Output};

use crate::sandbox::Sandbox;

#[test]
fn a_closed_pipe_is_no_failure_and_hides_none() {
    let sandbox = Sandbox::new();
    for (arguments, expected) in [
        ("simulate", 0),
        ("config", 0),
        ("completions zsh", 0),
        ("--help", 0),
        ("run --policy none --set sim.users=1 --out out", 0),
        ("audit out --max-advantage 0", 3),
    ] {
        let closed = std::io::pipe().unwrap().1;
        let Output { status, stderr, .. } = sandbox.command(arguments).stdout(closed).output().unwrap();
        assert_eq!((status.code(), str::from_utf8(&stderr).unwrap()), (Some(expected), ""), "{arguments}");
    }
    let closed = std::io::pipe().unwrap().1;
    assert_eq!(sandbox.command("serve").stderr(closed).status().unwrap().code(), Some(2));
}

#[test]
fn bash_completes_commands_and_flags() {
    let sandbox = Sandbox::new();
    sandbox.write("script", sandbox.run("completions bash"));
    let ask = "source ./script; COMP_WORDS=(adaparl audit --max-a); COMP_CWORD=2; \
               _adaparl adaparl --max-a audit; echo ${COMPREPLY[*]}";
    let output = Command::new("bash").args(["-c", ask]).current_dir(sandbox.path("")).output().unwrap();
    assert_eq!(output.stdout, b"--max-advantage\n");
}

#[test]
fn the_printed_config_changes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("all.toml", sandbox.run("config"));
    let simulate = |flags| sandbox.run(&format!("simulate --set sim.days=1 {flags}"));
    assert_eq!(simulate("--config all.toml"), simulate(""));
}
