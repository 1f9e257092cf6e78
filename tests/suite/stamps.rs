//! Versions in a live server, under odd clocks.

use testkit::{Launch, Server, module_path, must, now_ms, run, tsid};

const HOUR_MS: i64 = 3_600_000;

#[test]
fn a_version_is_a_tsid_of_the_time_of_its_write() {
    let server = Server::start();
    let before = tsid(now_ms() - 1, 0);
    let version = run!(server.client(), "VSTATE.SET k {}").number();
    assert!(before <= version && version < tsid(now_ms() + 2, 0));
}

#[test]
fn a_version_from_a_faster_clock_is_passed_and_a_foreign_one_is_not() {
    let server = Server::start();
    let mut c = server.client();
    for foreign in [tsid(now_ms() + 25 * HOUR_MS, 0), i64::MAX] {
        must!(c, "SET k", format!(r#"{{"@v":{foreign}}}"#));
        assert!(run!(c, "VSTATE.CAS k", foreign, "{}").ok_version() < tsid(now_ms() + 2, 0));
    }
    let ahead = tsid(now_ms() + 23 * HOUR_MS, 5);
    must!(c, "SET k", format!(r#"{{"@v":{ahead}}}"#));
    let jumped = run!(c, "VSTATE.SET k {}").number();
    assert_eq!(jumped >> 22, (ahead >> 22) + 1);
    assert_eq!(run!(c, "VSTATE.SET other {}").number(), jumped + 1);
}

#[test]
fn stamps_keep_rising_across_unload_and_load() {
    let server = Server::with("enable-module-command yes");
    let mut c = server.client();
    must!(c, "SET k", format!(r#"{{"@v":{}}}"#, tsid(now_ms() + HOUR_MS, 0)));
    let before = run!(c, "VSTATE.SET k {}").number();
    assert_eq!(run!(c, "MODULE UNLOAD vstate"), "+OK");
    assert_eq!(run!(c, "MODULE LOAD", module_path().to_str().unwrap().as_bytes()), "+OK");
    assert!(run!(c, "VSTATE.SET other {}").number() > before);
}

#[test]
fn versions_rise_over_a_restart_to_a_slower_clock() {
    let mut server = Server::with("appendonly yes\nappendfsync always");
    let before = run!(server.client(), "VSTATE.SET k {}").number();
    server.launch.clock_shift_s = -7200;
    server.restart();
    let mut c = server.client();
    assert!(run!(c, "VSTATE.SET new {}").number() < tsid(now_ms() - HOUR_MS, 0));
    assert!(run!(c, "VSTATE.CAS k", before, "{}").ok_version() > before);
}

#[test]
fn a_clock_before_2020_still_gives_rising_versions() {
    let server =
        Launch { clock_shift_s: 1_400_000_000 - now_ms() / 1000, ..Launch::new("") }.start();
    let mut c = server.client();
    assert!(run!(c, "TIME")[0].number() < 1_500_000_000);
    let first = run!(c, "VSTATE.SET k {} EX 100").number();
    assert!(first > 0 && run!(c, "VSTATE.CAS k", first, "{}").ok_version() > first);
}
