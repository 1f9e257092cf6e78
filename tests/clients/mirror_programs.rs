//! Runs the programs that need a recorded prefix: the dashboard in examples/, the READMEs' mirrors,
//! and the packages' own tests of theirs.

use crate::rig::package_shell;
use crate::shell::{Shell, python};
use std::fs;
use tempfile::NamedTempFile;
use testkit::{Running, Server, eventually, must, project_path};

/// A program that runs until it is ended.
struct Program {
    process: Running,
    output: NamedTempFile,
}

impl Program {
    fn start(shell: &Shell, line: &str) -> Self {
        let output = NamedTempFile::new().unwrap();
        let mut command = shell.command(&format!("exec {line} 2>&1"));
        Self { process: Running(command.stdout(output.reopen().unwrap()).spawn().unwrap()), output }
    }

    #[track_caller]
    fn await_text(&mut self, text: &str) {
        eventually(&format!("it prints {text:?}"), || {
            let ended = self.process.0.try_wait().unwrap().is_some();
            let printed = fs::read_to_string(self.output.path()).unwrap();
            assert!(printed.contains(text) || !ended, "{text:?} isn't in {printed}");
            printed.contains(text)
        });
    }
}

fn shell_for(language: &str, server: &Server) -> Shell {
    let mut shell = package_shell(language);
    shell
        .variables
        .extend([("PYTHONPATH", "src".into()), ("VSTATE_PORT", server.port.to_string())]);
    shell
}

/// Sets the rule that a README gives, and returns the README.
fn follow_readme(path: &str, server: &Server) -> String {
    let readme = fs::read_to_string(project_path(path)).unwrap();
    let rule = readme.split("CONFIG SET vstate.feeds \"").nth(1).unwrap().split('"').next();
    must!(server.client(), "CONFIG SET vstate.feeds", rule.unwrap().as_bytes());
    readme.replace("6399", &server.port.to_string())
}

#[test]
fn the_dashboard_shows_what_the_server_has() {
    let mut server = Server::start();
    let shell = shell_for("python", &server);
    let line = format!("{} ../../examples/python/dashboard.py {}", python(), server.port);
    Program::start(&shell, &line).await_text("vstate.feeds");
    if !server.can_record() {
        return;
    }
    follow_readme("examples/README.md", &server);
    let mut dashboard = Program::start(&shell, &line);
    dashboard.await_text("live: 0 entries");
    shell.run(&format!("{} ../../examples/python/main.py {}", python(), server.port));
    dashboard.await_text("{'n': 100}");
    must!(server.client(), "SET example:note words");
    dashboard.await_text("can't be decoded");
    must!(server.client(), "PEXPIRE example:visits 1");
    dashboard.await_text("expired example:visits");
    server.kill();
    dashboard.await_text("catching up");
}

/// The README's first example makes the store, and its mirror must then see a job come and expire.
fn check_package(language: &str, fence: &str, interpreter: &str, own_tests: &str) {
    let server = Server::start();
    if !server.can_record() {
        return println!("{language}: this server can't record");
    }
    let readme = follow_readme(&format!("clients/{language}/README.md"), &server);
    let opening = format!("```{fence}\n");
    let blocks = Vec::from_iter(readme.split(&opening).skip(1).flat_map(|s| s.split("```").next()));
    let setup = blocks[0].lines().take_while(|line| !line.contains("store.put"));
    let mirror = blocks.iter().copied().filter(|block| block.contains("store.mirror("));
    let mut shell = shell_for(language, &server);
    shell.variables.push(("PROGRAM", Vec::from_iter(setup.chain(mirror)).join("\n")));

    must!(server.client(), r#"VSTATE.SET job:1 {"status":"queued"}"#);
    let mut program = Program::start(&shell, &format!(r#"{interpreter} "$PROGRAM""#));
    program.await_text("create job:1");
    program.await_text("queued");
    must!(server.client(), "PEXPIRE job:1 1");
    program.await_text("delete job:1 expired");
    drop(program);
    shell.run(own_tests);
}

#[test]
fn in_python() {
    let own_tests = format!("{} -m pytest -q tests/recorded.py", python());
    check_package("python", "python", &format!("{} -u -c", python()), &own_tests);
}

#[test]
fn in_node() {
    check_package("node", "js", "node --input-type=module -e", "node --test test/mirror.test.js");
}
