//! Command lines in one folder.

use std::path::PathBuf;
use std::process::Command;
use testkit::project_path;

// These runs are too short for the JVM's second compiler to pay.
pub const JAVA: &str = "java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC";
pub const MAVEN: &str = "MAVEN_OPTS='-XX:TieredStopAtLevel=1 -XX:+UseSerialGC' mvn -B -ntp";

/// The one that has the tools from `scripts/clients`.
pub fn python() -> String {
    format!("'{}'", project_path(".tools/python/bin/python").display())
}

pub struct Shell {
    pub folder: PathBuf,
    pub variables: Vec<(&'static str, String)>,
}

impl Shell {
    pub fn command(&self, line: &str) -> Command {
        self.prepared(Command::new("sh"), line)
    }

    /// Gives what it printed. It fails the test if any command of the line fails.
    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        let mut bounded = Command::new("timeout");
        bounded.args(["600", "sh"]);
        let output = self.prepared(bounded, &format!("exec 2>&1\n{line}")).output().unwrap();
        let text = String::from_utf8_lossy(&output.stdout).into_owned();
        assert!(output.status.success(), "{line}\n{text}");
        text
    }

    fn prepared(&self, mut command: Command, line: &str) -> Command {
        command.args(["-ec", line]).current_dir(&self.folder).envs(self.variables.clone());
        command
    }
}
