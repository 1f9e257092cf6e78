use std::path::Path;
use std::process::Command;

/// Runs a command that must succeed, and gives what it printed.
#[track_caller]
pub fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{command:?}\n{out}{err}");
    out.trim_end().to_owned()
}

pub fn shell(dir: &Path, line: &str) -> Command {
    let mut command = Command::new("bash");
    command.args(["-euo", "pipefail", "-c", line]).current_dir(dir).env_remove("MAKEFLAGS");
    command
}

/// A line per file, with its mode.
pub fn files(dir: &Path) -> String {
    output(&mut shell(dir, r"find . -type f -printf '%P %m\n' | LC_ALL=C sort"))
}
