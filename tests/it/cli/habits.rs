//! What users of kubectl expect of every command.

use std::process::Command;

use super::{Folder, Run, command, rosa, slipway};

const COMMANDS: [&str; 10] = [
    "new",
    "validate",
    "plan",
    "render",
    "status",
    "doctor",
    "kubeconfig",
    "release",
    "schema",
    "completions",
];

#[test]
fn every_command_has_examples_and_is_completed() {
    let scripts = ["bash", "zsh", "fish", "powershell"]
        .map(|shell| slipway(&format!("completions {shell}"), "").stdout);
    for name in COMMANDS {
        let help = slipway(&format!("{name} --help"), "").stdout;
        assert!(
            help.split_once("Example")
                .is_some_and(|(_, rest)| rest.contains(&format!("slipway {name}"))),
            "{help}"
        );
        assert!(
            scripts
                .iter()
                .all(|script| script.contains(name) && script.contains("allow-destroy")),
            "{name}"
        );
    }
    let complete =
        "COMP_WORDS=(slipway plan --ag) COMP_CWORD=2; _slipway slipway --ag plan; echo $COMPREPLY";
    let output = Command::new("bash")
        .args(["-c", &format!("{}\n{complete}", scripts[0])])
        .output()
        .unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "--against\n");
}

#[test]
fn wrong_usage_has_its_own_exit_code() {
    for line in [
        "validate",
        "plan",
        "plan a",
        "plan a b c",
        "plan - -",
        "plan --against HEAD -",
        "new",
        "new gke",
        "new aro A",
        "schema x",
    ] {
        let run = slipway(line, "");
        assert!(
            run.code == 2 && run.stdout.is_empty() && run.stderr.starts_with("error: "),
            "{line}: {}",
            run.stderr
        );
    }
}

#[test]
fn colour_is_for_those_who_ask_and_a_closed_pipe_is_no_error() {
    let folder = Folder::with(&[
        ("old/web.yaml", &rosa("web", "")),
        ("new/web.yaml", &rosa("web", "a: b")),
    ]);
    for line in ["validate new", "plan old new"] {
        let is_coloured = |variables: &[&str]| {
            let mut command = command(folder.0.path());
            Run::of(
                command
                    .args(line.split(' '))
                    .envs(variables.iter().map(|name| (name, "1"))),
                "",
            )
            .stdout
            .contains('\x1b')
        };
        assert_eq!(
            [
                &[][..],
                &["CLICOLOR_FORCE"],
                &["CLICOLOR_FORCE", "NO_COLOR"]
            ]
            .map(is_coloured),
            [false, true, false]
        );
    }
    for line in [
        "validate old",
        "plan old old",
        "render old -o tree",
        "new rosa",
        "schema",
        "completions bash",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = command(folder.0.path())
            .args(line.split(' '))
            .stdout(writer)
            .output()
            .unwrap();
        assert!(
            output.status.success() && !String::from_utf8_lossy(&output.stderr).contains("error"),
            "{line}"
        );
    }
}

#[test]
fn files_as_people_save_them_plan_no_change() {
    let clean = rosa("web", "tags: {a: b, c: b}");
    let folder = Folder::with(&[("clean.yaml", &clean)]);
    for saved in [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")).into_bytes(),
        format!("\u{feff}{clean}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect(),
        format!(
            "---\n---\n# none\n---\n{}...\n",
            clean.replace("{a: b, c: b}", "{<<: {a: &b b}, c: *b}")
        )
        .into_bytes(),
        format!("{:#}", slipway_manifest::parse_one(&clean).unwrap())
            .replace("  ", "\t")
            .into_bytes(),
    ] {
        folder.write("saved.yaml", saved);
        assert_eq!(
            folder.run("plan clean.yaml saved.yaml").stdout,
            "No claim changes.\n"
        );
        assert!(
            folder
                .run("validate saved.yaml")
                .stdout
                .starts_with("Checked 1 claim: 0 errors, 0 warnings.")
        );
    }
}
