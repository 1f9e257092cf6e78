//! Replays the documented transcripts through the real command-line client.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use testkit::{Server, cli_path, project_path, run};

fn pages() -> Vec<PathBuf> {
    let docs = std::fs::read_dir(project_path("docs")).unwrap().map(|entry| entry.unwrap().path());
    let readmes = ["", "examples", "clients/python", "clients/node", "clients/go", "clients/java"];
    docs.filter(|path| path.extension().is_some_and(|ending| ending == "md"))
        .chain(readmes.map(|folder| project_path(folder).join("README.md")))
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

/// The lines of a reply. `SCAN` gives its keys in any order, so those lose their numbers.
fn comparable(command: &str, reply: &str) -> Vec<String> {
    let mut lines: Vec<_> = reply.lines().map(str::to_owned).collect();
    if command.starts_with("SCAN ") {
        lines.iter_mut().for_each(|line| *line = line.rsplit(' ').next().unwrap().to_owned());
        lines.sort();
    }
    lines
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
        for section in text.split("\n## ") {
            let blocks = section.split("```redis\n> ").skip(1);
            for exchange in
                blocks.flat_map(|block| block[..block.find("\n```").unwrap()].split("\n> "))
            {
                let (command, expected) = exchange.split_once('\n').unwrap();
                let output = cli(&server, &translate(command, &live));
                // The rest of its section depends on the rule.
                if command.starts_with("CONFIG SET vstate.feeds") && !server.can_record() {
                    assert!(output.contains("recording needs Redis 7.2.4"), "{output}");
                    break;
                }
                for (documented, actual) in versions(expected).zip(versions(&output)) {
                    live.entry(documented).or_insert(actual.to_owned());
                }
                assert_eq!(
                    comparable(command, &output),
                    comparable(command, &translate(expected, &live)),
                    "{}: {command}",
                    page.display()
                );
                replayed += command;
            }
        }
    }
    for command in run!(Server::start().client(), "COMMAND LIST FILTERBY MODULE vstate").items() {
        let name = format!("{} ", command.text().to_uppercase());
        // Nobody sends the probe.
        assert!(replayed.contains(&name) || name == "VSTATE.ACL-PROBE ", "no transcript of {name}");
    }
}

/// The anchors of a page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let text = std::fs::read_to_string(page).unwrap().to_lowercase();
    let titles = text
        .lines()
        .filter(|line| line.starts_with('#'))
        .map(|line| line.trim_start_matches(['#', ' ']));
    titles
        .map(|title| {
            title
                .replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "")
                .replace(' ', "-")
        })
        .collect()
}

#[test]
fn links_lead_to_files_and_headings_that_exist() {
    for page in pages() {
        let text = std::fs::read_to_string(&page).unwrap();
        // In a block of code, a call of a generic Go function looks like a link.
        let prose: String = text.split("```").step_by(2).collect();
        let links = prose.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target =
                if file.is_empty() { page.clone() } else { page.parent().unwrap().join(file) };
            let exists = target.exists()
                && (anchor.is_empty() || anchors(&target).iter().any(|own| own == anchor));
            assert!(exists, "{}: {link}", page.display());
        }
    }
}
