//! Prints Markdown tables. Every ratio is between samples that were taken in turn, in one run.
#![forbid(unsafe_code)]

mod base;
mod baseline;
mod chart;
mod clients;
mod contention;
mod costs;
mod etcd;
mod feeds;
mod floor;
mod in_place;
mod measure;
mod members;
mod operation;
mod paths;
mod recording;
mod records;
mod scaling;
mod search;
mod waiting;
mod worst;

const SECTIONS: [(&str, fn()); 18] = [
    ("targets", costs::targets),
    ("floor", floor::report),
    ("base", base::report),
    ("members", members::report),
    ("paths", paths::report),
    ("records", records::report),
    ("feeds", feeds::report),
    ("recording", recording::report),
    ("in-place", in_place::report),
    ("scaling", scaling::report),
    ("contention", contention::report),
    ("waiting", waiting::report),
    ("clients", clients::report),
    ("etcd", etcd::report),
    ("worst", worst::report),
    ("search", search::report),
    ("detail", costs::detail),
    ("baseline", baseline::report),
];

fn main() {
    let chosen: Vec<_> = std::env::args().skip(1).collect();
    let names = SECTIONS.map(|(name, _)| name);
    assert!(chosen.iter().all(|name| names.contains(&name.as_str())), "the sections are {names:?}");
    let version =
        std::process::Command::new(testkit::server_path()).arg("--version").output().unwrap();
    println!("{}", String::from_utf8_lossy(&version.stdout).trim());
    for (name, section) in SECTIONS {
        if chosen.is_empty() || chosen.iter().any(|chosen| chosen == name) {
            section();
        }
    }
}
