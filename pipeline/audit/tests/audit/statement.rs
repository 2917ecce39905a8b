//! The pages that are passed on.

use adaparl_audit::{AuditReport, Diff, GateRule, Options};

use crate::logs::{audited, audited_table, file, gate, json, lines};
use crate::simulated::{Life, noise, programme, shows_state};

#[test]
fn no_name_from_the_data_reaches_a_statement() {
    let rows = lines("zq_anna", &Life::new(0, 21).decisions(shows_state));
    let row =
        |line: &str| format!("{},{}\n", line.replace("away", "zq Dr Patel's clinic"), line.ends_with("away"));
    let table = format!(
        "time,user,zq_target,state,binary_sensor.zq_bedroom\n{}",
        String::from_iter(rows.lines().map(row))
    );
    for (limit, secret) in [(0.2, None), (0.2, Some("zq Dr Patel's clinic")), (1.0, Some("home"))] {
        let mut options = gate(limit, secret);
        options.log.columns = vec![("action".into(), "zq_target".into())];
        let (report, folder) = (audited_table(&table, &options), tempfile::tempdir().unwrap());
        let statement = file(&report, AuditReport::STATEMENT_FILE);
        assert!(
            json(&report).to_string().contains("zq_bedroom") && statement.contains("1 part of the input")
        );
        assert!(!statement.contains("zq") && statement.contains("home"), "{statement}");

        let [audit, change] = ["audit", "diff"].map(|name| folder.path().join(name));
        [&audit, &change].into_iter().for_each(|path| std::fs::create_dir(path).unwrap());
        report.write(&audit).unwrap();
        Diff::new(&audit, &audit, None, 0.05).unwrap().write(&change, &[]).unwrap();
        assert!(!std::fs::read_to_string(change.join(Diff::HTML_FILE)).unwrap().contains("zq"));
    }
}

#[test]
fn a_statement_gives_no_figure_from_too_little_data() {
    let statement = |days| {
        let log = lines("a", &Life::new(0, days).decisions(shows_state));
        file(&audited(&log, &gate(0.2, Some("away"))), AuditReport::STATEMENT_FILE)
    };
    let shown = |page: String| ["Not measured", "the strongest attacker"].map(|words| page.contains(words));
    assert_eq!(shown(statement(3)), [true, false]);
    assert_eq!(shown(statement(21)), [false, true]);
}

#[test]
fn the_headline_is_tested_on_every_user_whom_it_counts() {
    let faint = |life: &mut Life| {
        life.each(|step, away, draw| if step / 4 % 8 == 0 { f64::from(away) } else { 0.5 + draw / 100.0 })
    };
    let home = |user: u64| {
        lines(
            &format!("u{user}"),
            &Life::new(user, 14).decisions(|life| if user < 21 { shows_state(life) } else { faint(life) }),
        )
    };
    let report = audited(
        &String::from_iter((0..30).map(home)),
        &Options { secret: Some("away".into()), ..Options::default() },
    );
    assert!(
        json(&report)["findings"]["headline"].as_str().unwrap().starts_with("The actions leak something")
    );
}

/// Users who follow a programme for four weeks, and after them users whose four days show their state.
fn long_and_short(long: u64, short: u64) -> String {
    let user = |user| {
        let rows = match user < long {
            true => Life::new(user, 28).decisions(programme),
            false => Life::new(user, 4).decisions(shows_state),
        };
        lines(&format!("u{user}"), &rows)
    };
    (0..long + short).map(user).collect()
}

fn compared(audits: [&AuditReport; 2]) -> Result<Diff, adaparl_audit::Error> {
    let [old, new] = audits.map(|audit| {
        let folder = tempfile::tempdir().unwrap();
        audit.write(folder.path()).unwrap();
        folder
    });
    Diff::new(old.path(), new.path(), None, 0.05)
}

#[test]
fn users_with_too_little_data_are_never_spoken_for() {
    let about_away = Options { secret: Some("away".into()), ..Options::default() };
    for (long, short) in [(1, 1), (1, 3), (3, 1), (3, 0)] {
        let report = audited(&long_and_short(long, short), &about_away);
        let findings = &json(&report)["findings"];
        let says = |part: &str, words| findings[part].to_string().contains(words);
        assert_eq!(says("headline", "too little data"), short > 0, "{findings}");
        assert_eq!(says("headline", "No conclusion"), short > long, "{findings}");
        assert_eq!(says("certainty", "Among those with enough data"), short > 0, "{findings}");
        assert_eq!(says("advice", "Nothing for now"), short == 0, "{findings}");
    }
    let fleet =
        audited(&long_and_short(29, 1), &Options { gate: GateRule::Fleet, ..gate(0.2, Some("away")) });
    let message = &fleet.gate().unwrap().message;
    assert!(message.contains("at most 0.2 for 29 of 30 users"), "{message}");
}

#[test]
fn a_statement_says_whatever_the_auditor_left_out() {
    let rows = String::from_iter(long_and_short(3, 0).lines().map(|line| format!("{line},1\n")));
    let [plain, with_column] = [
        format!("time,user,action,state\n{}", long_and_short(3, 0)),
        format!("time,user,action,state,fan\n{rows}"),
    ];
    let chosen = Options { users: vec!["u0".into()], ..Options::default() };
    let shard = Options { shard: "1/2".parse().ok(), ..Options::default() };
    let mut ignoring = Options::default();
    ignoring.log.columns = vec![("ignore".into(), "fan".into())];
    for (table, options, words) in [
        (&plain, Options::default(), "<dd>Nothing.</dd>"),
        (&plain, chosen, "whom the auditor did not choose"),
        (&plain, shard, "--shard 1/2"),
        (&with_column, ignoring, "1 column of the input"),
    ] {
        let page = file(&audited_table(table, &options), AuditReport::STATEMENT_FILE).replace("&#x2f;", "/");
        assert!(page.contains(words), "{words}");
        assert_eq!(page.contains("Nothing."), words.contains("Nothing."), "{words}");
    }
}

#[test]
fn a_comparison_cannot_tell_from_too_little_data() {
    let cannot_tell = |days, channels: [fn(&mut Life) -> Vec<f64>; 2]| {
        let audits = channels
            .map(|channel| audited(&lines("a", &Life::new(0, days).decisions(channel)), &Options::default()));
        compared(audits.each_ref()).unwrap().cannot_tell
    };
    assert!(cannot_tell(3, [programme, shows_state]) && cannot_tell(14, [programme, noise]));
    assert!(!cannot_tell(14, [programme, shows_state]) && !cannot_tell(14, [shows_state, programme]));
}

#[test]
fn a_comparison_counts_users_whom_it_could_not_compare_as_the_worst_case() {
    for (long, short, cannot_tell) in [(3, 0, false), (2, 1, true), (10, 1, true), (24, 1, false)] {
        let audits = [long_and_short(long + short, 0), long_and_short(long, short)]
            .map(|log| audited(&log, &Options::default()));
        let diff = compared(audits.each_ref()).unwrap();
        assert_eq!(diff.cannot_tell, cannot_tell, "{diff}");
        assert_eq!(diff.to_string().contains("for lack of data: 1 user."), short > 0, "{diff}");
    }
}

#[test]
fn new_users_who_leak_are_named_and_keep_a_comparison_from_passing_if_the_old_ones_did_not() {
    let leaking = |user| lines(user, &Life::new(9, 28).decisions(shows_state));
    for (old, cannot_tell) in [(long_and_short(2, 0), true), (leaking("old"), false)] {
        let audits = [old.clone(), old + &leaking("new")].map(|log| audited(&log, &Options::default()));
        let diff = compared(audits.each_ref()).unwrap();
        assert!(diff.to_string().contains("a leak for 1 user whom the old one lacks"), "{diff}");
        assert_eq!(diff.cannot_tell, cannot_tell, "{diff}");
    }
}

#[test]
fn audits_whose_attackers_knew_different_things_are_not_compared() {
    let rows = lines("a", &Life::new(0, 21).decisions(shows_state));
    let with_rota =
        String::from_iter(rows.lines().map(|line| format!("{line},{}\n", line.ends_with("away"))));
    let folder = tempfile::tempdir().unwrap();
    let predictions = folder.path().join("predictions.csv");
    std::fs::write(&predictions, format!("time,user,action,prediction\n{rows}")).unwrap();
    let audit = |role: &str, predictions| {
        let mut options = Options { predictions, ..Options::default() };
        options.log.columns = vec![(role.into(), "rota".into())];
        audited_table(&format!("time,user,action,state,rota\n{with_rota}"), &options)
    };
    let plain = audit("ignore", None);
    for (other, flag) in
        [(audit("given", None), "--given"), (audit("ignore", Some(predictions)), "--predictions")]
    {
        assert!(file(&other, AuditReport::STATEMENT_FILE).contains(flag));
        assert!(compared([&plain, &other]).unwrap_err().to_string().contains(flag));
        assert!(compared([&other, &other]).is_ok());
    }
}
