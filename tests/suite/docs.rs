//! Replays the documented transcripts through the real command-line client.

use std::collections::HashMap;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use testkit::{Server, cli_path, project_path, run};

fn pages() -> Vec<PathBuf> {
    let docs = std::fs::read_dir(project_path("docs")).unwrap().map(|entry| entry.unwrap().path());
    docs.filter(|path| path.extension().is_some_and(|ending| ending == "md"))
        .chain(["README.md", "examples/README.md"].map(project_path))
        .collect()
}

fn cli(server: &Server, line: &str) -> String {
    let mut cli = Command::new(cli_path())
        .args(["--no-raw", "-p", &server.port.to_string()])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    writeln!(cli.stdin.take().unwrap(), "{line}").unwrap();
    let output = String::from_utf8(cli.wait_with_output().unwrap().stdout).unwrap();
    // It adds the time that a slow command took.
    output.lines().filter(|line| !line.ends_with("s)")).map(|line| format!("{line}\n")).collect()
}

/// The stamped versions and the record ids in a text. Digests are negative, and the same in every run.
fn versions(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_digit() && c != '-')
        .filter(|run| run.len() >= if run.contains('-') { 15 } else { 18 } && !run.starts_with('-'))
}

#[test]
fn transcripts_are_what_a_user_sees() {
    let mut replayed = String::new();
    for page in pages() {
        let (server, text) = (Server::start(), std::fs::read_to_string(&page).unwrap());
        // A documented version stands for the one that the server gave where it first appears.
        let mut live: HashMap<&str, String> = HashMap::new();
        let translate = |text: &str, live: &HashMap<&str, String>| {
            live.iter().fold(text.to_owned(), |text, (from, to)| text.replace(from, to))
        };
        for block in text.split("```redis\n> ").skip(1) {
            for exchange in block[..block.find("\n```").unwrap()].split("\n> ") {
                let (command, expected) = exchange.split_once('\n').unwrap();
                let output = cli(&server, &translate(command, &live));
                for (documented, actual) in versions(expected).zip(versions(&output)) {
                    live.entry(documented).or_insert(actual.to_owned());
                }
                assert_eq!(
                    output.trim_end(),
                    translate(expected, &live),
                    "{}: {command}",
                    page.display()
                );
                replayed += command;
            }
        }
    }
    for command in run!(Server::start().client(), "COMMAND LIST FILTERBY MODULE vstate").items() {
        let name = format!("{} ", command.text().to_uppercase());
        assert!(replayed.contains(&name), "no transcript of {name}");
    }
}

#[test]
fn links_lead_to_files_that_exist() {
    for page in pages() {
        for rest in std::fs::read_to_string(&page).unwrap().split("](").skip(1) {
            let target = rest.split([')', '#']).next().unwrap();
            assert!(
                target.contains("://") || page.parent().unwrap().join(target).exists(),
                "{}: {target}",
                page.display()
            );
        }
    }
}
