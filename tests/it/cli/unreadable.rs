//! What is read, what is passed over, and what stops a plan because it cannot be read.

use std::process::Command;

use super::{Folder, Run, command, rosa};

#[test]
fn valid_yaml_is_read_with_any_number_of_comments_and_aliases() {
    let comments = rosa("web", "").replace(
        "spec:\n",
        &format!("spec:\n{}", "  # a comment\n".repeat(5000)),
    );
    let items: String = (0..1000).map(|number| {
        let spec = if number == 0 { "&spec {region: eu-west-1}" } else { "{<<: *spec}" };
        format!("- {{apiVersion: crossplane.redhat-cop.com/v1alpha1, kind: Rosa, metadata: {{name: c{number}}}, spec: {spec}}}\n")
    }).collect();
    let folder = Folder::with(&[
        ("old/a.yaml", &comments),
        ("old/b.yaml", &format!("kind: List\nitems:\n{items}")),
    ]);
    assert_eq!(folder.run("plan old old").stdout, "No claim changes.\n");
    assert!(
        folder
            .run("validate old/a.yaml")
            .stdout
            .starts_with("Checked 1 claim: 0 errors")
    );
    assert_eq!(
        slipway_manifest::parse(&format!("kind: List\nitems:\n{items}"))
            .unwrap()
            .len(),
        1000
    );
}

/// Before, each value cost the length of its path, and this file took more than 3 GiB.
#[test]
fn memory_grows_in_line_with_the_file() {
    let keys: String = (0..60)
        .map(|level| format!("{{\"{level:k<1000}\":"))
        .collect();
    let nested = format!("{keys}[{}0]{}", "0,".repeat(80_000), "}".repeat(60));
    let repeated = format!(
        "kind: Rosa\na: &a {}\nb: [{}]\n",
        "x".repeat(1 << 20),
        "*a,".repeat(10_000)
    );
    let folder = Folder::with(&[("nested.json", &nested), ("repeated.yaml", &repeated)]);
    for (file, code) in [("nested.json", 0), ("repeated.yaml", 1)] {
        let mut limited = Command::new("sh");
        limited.args([
            "-c",
            "ulimit -d 300000 && exec \"$0\" validate \"$1\"",
            env!("CARGO_BIN_EXE_slipway"),
            file,
        ]);
        assert_eq!(
            limited
                .current_dir(folder.0.path())
                .output()
                .unwrap()
                .status
                .code(),
            Some(code),
            "{file}"
        );
    }
}

#[test]
fn unrelated_files_are_passed_over() {
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: same}\n";
    let clouds =
        "apiVersion: secretsmanager.aws.upbound.io/v1beta1\nkind: Secret\nmetadata: {name: same}\n";
    let folder = Folder::with(&[
        ("web.yaml", &rosa("web", "")),
        (
            "tsconfig.json",
            "{\n  // A comment\n  \"a\": [1,],\n  /* another: ] */\n}",
        ),
        (
            "odd.yaml",
            "a: .inf\nb: !!binary /w==\nc: !Ref d\n? [e]\n: f\n",
        ),
        (
            "template.yaml",
            "{{- if .Values.a }}\nkind: Service\n{{- end }}\n",
        ),
        ("a/secret.yaml", secret),
        ("b/secret.yaml", secret),
        ("cloud.yaml", &[clouds, clouds].join("---\n")),
    ]);
    folder.write("binary.json", [0xff, 0, 0x80, 1]);
    assert!(
        Command::new("mkfifo")
            .arg(folder.0.path().join("pipe.yaml"))
            .status()
            .unwrap()
            .success()
    );
    assert!(
        folder
            .run("validate .")
            .stdout
            .starts_with("Checked 1 claim: 0 errors, 0 warnings.")
    );
    let run = folder.run("plan . .");
    assert_eq!(
        (run.code, run.stdout.as_str(), run.stderr.as_str()),
        (0, "No claim changes.\n", "")
    );
    assert_eq!(
        folder.run("validate tsconfig.json").code,
        1,
        "a file that is named is meant"
    );
}

#[test]
fn what_might_hold_a_claim_and_cannot_be_read_stops_a_plan_on_either_side() {
    let web = rosa("web", "");
    for (contents, words) in [
        (format!("{web}  a: [").into_bytes(), "error: "),
        (b"kind: Rosa\n\tbroken: [".to_vec(), "error: "),
        (
            format!("{{{{- if .Values.a }}}}\n{web}{{{{- end }}}}").into_bytes(),
            "is a Helm template",
        ),
        (
            web.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            "UTF-16 without a byte order mark",
        ),
        (
            [web.as_bytes(), b"# caf\xe9\n"].concat(),
            "neither UTF-8 nor UTF-16",
        ),
        (b"\0GITCRYPT\0\xf3\x91".to_vec(), "neither UTF-8 nor UTF-16"),
        (
            b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n".to_vec(),
            "Git LFS",
        ),
        (
            b"kind: ENC[AES256_GCM,data:a]\nspec: {}\nsops: {}\n".to_vec(),
            "is encrypted",
        ),
        (
            web.replace("v1alpha1", "v1").into_bytes(),
            "which has no Rosa",
        ),
        (
            format!("{web}#{}", "x".repeat(16 << 20)).into_bytes(),
            "larger than 16 MiB",
        ),
    ] {
        let folder = Folder::with(&[
            ("sound/db.yaml", &rosa("db", "")),
            ("faulty/db.yaml", &rosa("db", "")),
        ]);
        folder.write("faulty/old/web.yaml", contents);
        for sides in ["faulty sound", "sound faulty"] {
            let run = folder.run(&format!("plan {sides}"));
            assert!(
                run.errors().starts_with("faulty/old/web.yaml") && run.stderr.contains(words),
                "{words}: {}",
                run.stderr
            );
        }
        assert_eq!(
            folder.run("plan faulty sound --exclude old/*.yaml").stdout,
            "No claim changes.\n"
        );
    }
    let mended = Folder::with(&[
        ("old.yaml", &web.replace("v1alpha1", "v1")),
        ("new.yaml", &web),
    ]);
    assert_eq!(mended.run("plan old.yaml new.yaml").code, 0);
}

#[test]
fn an_empty_standard_input_is_an_error() {
    let folder = Folder::with(&[("web.yaml", &rosa("web", ""))]);
    for line in ["plan - .", "plan . -", "plan . . --with -", "render -"] {
        let run = Run::of(command(folder.0.path()).args(line.split(' ')), "\n");
        assert!(
            run.errors().starts_with("<stdin>: error: is empty"),
            "{line}: {}",
            run.stderr
        );
    }
    assert_eq!(folder.run("validate -").code, 1);
    let nothing = Run::of(
        command(folder.0.path()).args(["plan", "-", "."]),
        "kind: List\nitems: []\n",
    );
    assert!(
        nothing.code == 0 && nothing.stdout.contains("1 new"),
        "a hub without claims lists them so"
    );
}

#[test]
fn one_name_in_two_old_files_may_be_two_clusters() {
    let web = rosa("web", "");
    let folder = Folder::with(&[
        ("old/east/web.yaml", &web),
        ("old/west/web.yaml", &web),
        ("new/east/web.yaml", &web),
    ]);
    assert!(
        folder
            .run("plan old new")
            .errors()
            .contains("is also defined at old/east/web.yaml")
    );
}
