//! The suite that runs on every supported server: a file per concern.

mod acl;
mod backup;
mod bad_input;
mod base;
mod calls;
mod cluster;
mod commands;
mod concurrency;
mod config;
mod count;
mod crashes;
mod docs;
mod edit;
mod editor;
mod environment;
mod failover;
mod feed;
mod formats;
mod frames;
mod hostile;
mod if_changed;
mod if_new;
mod in_place;
mod index;
mod io_threads;
mod legacy;
mod linearizability;
mod loading;
mod lua_cas;
mod memory;
mod metadata;
mod mwait;
mod native;
mod neighbours;
mod no_touch;
mod now;
mod once;
mod patch;
mod paths;
mod recording;
mod renew;
mod replication;
mod stamp_lead;
mod stamps;
mod trimming;
mod txn;
mod txn_atomicity;
mod wait;
mod wait_clients;
mod wait_endings;
mod ways;

/// A file under `tests/fixtures`, as JSON.
fn fixture(name: &str) -> serde_json::Value {
    let path = testkit::project_path("tests/fixtures").join(name);
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

#[test]
fn every_file_of_the_suite_is_listed() {
    for entry in std::fs::read_dir(testkit::project_path("tests/suite")).unwrap() {
        let name = entry.unwrap().path().file_stem().unwrap().to_str().unwrap().to_owned();
        let listed = include_str!("main.rs").contains(&format!("\nmod {name};"));
        assert!(listed || name == "main", "tests/suite/main.rs lacks `mod {name};`");
    }
}
