//! What users are given: the archive, the installed files and the image. The image needs root and
//! buildah, so this stands apart from the suite.

mod archive;
mod image;

use std::path::Path;
use std::process::Command;
use tempfile::TempDir;
use testkit::{module_path, project_path};

/// Runs a command that must succeed, and gives what it printed.
#[track_caller]
fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{command:?}\n{out}{err}");
    out.trim_end().to_owned()
}

fn shell(dir: &Path, line: &str) -> Command {
    let mut command = Command::new("bash");
    command.args(["-euo", "pipefail", "-c", line]).current_dir(dir).env_remove("MAKEFLAGS");
    command
}

/// The files that a clone has, with no module built. Compiled dependencies are lent, for speed.
fn fresh_clone() -> TempDir {
    module_path();
    let clone = TempDir::new().unwrap();
    let line = r#"git ls-files -z --cached --others --exclude-standard | xargs -0 cp --parents -t "$TO"
        mkdir "$TO/target"; cp -a target/release "$TO/target"; rm "$TO"/target/release/{,deps/}libvstate.so"#;
    output(shell(&project_path(""), line).env("TO", clone.path()));
    clone
}
