//! The pages that are passed on.

use adaparl_audit::{AuditReport, Diff, Options};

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

#[test]
fn a_comparison_cannot_tell_from_too_little_data() {
    let cannot_tell = |days, channels: [fn(&mut Life) -> Vec<f64>; 2]| {
        let folders = channels.map(|channel| {
            let folder = tempfile::tempdir().unwrap();
            audited(&lines("a", &Life::new(0, days).decisions(channel)), &Options::default())
                .write(folder.path())
                .unwrap();
            folder
        });
        Diff::new(folders[0].path(), folders[1].path(), None, 0.05).unwrap().cannot_tell
    };
    assert!(cannot_tell(3, [programme, shows_state]) && cannot_tell(14, [programme, noise]));
    assert!(!cannot_tell(14, [programme, shows_state]) && !cannot_tell(14, [shows_state, programme]));
}
