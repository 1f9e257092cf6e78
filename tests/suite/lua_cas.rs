//! vstate and the Lua script, side by side on the same keys.

use crate::frames::stored_cases;
use testkit::{LUA_CAS, Server, frame, must, now_ms, run, tsid};

#[test]
fn they_take_turns_on_one_key() {
    let server = Server::start();
    let mut c = server.client();
    let mut version = run!(c, "VSTATE.SET k {}").number();
    for turn in 0..100 {
        // Clients whose clocks are ahead and behind.
        let stamped = tsid(now_ms() + [2_000, -2_000][turn % 2], turn as i64);
        let framed = frame(stamped, r#"{"by":"lua"}"#);
        assert_eq!(run!(c, "EVAL", LUA_CAS, "1 k", version, framed, 60_000), ":1");
        assert_eq!(
            run!(c, "VSTATE.CAS k", version, "{} GET"),
            format!(r#"[STALE {stamped} {{"by":"lua"}}]"#)
        );

        version = run!(c, "VSTATE.CAS k", stamped, r#"{"by":"vstate"}"#).ok_version();
        assert!(version > stamped);
        assert_eq!(run!(c, "EVAL", LUA_CAS, "1 k", stamped, framed, 60_000), ":0");
    }
}

#[test]
fn they_agree_on_which_versions_match_every_stored_case() {
    let server = Server::start();
    let mut c = server.client();
    let mut cases = stored_cases();
    // The script knows no digests, and its clients read a legacy entry as version 0.
    cases
        .iter_mut()
        .filter(|case| case.kind == "legacy")
        .for_each(|case| case.version = "0".into());
    let mut versions: Vec<_> = cases.iter().map(|case| case.version.as_str()).collect();
    versions.extend(["1", "6", "7", "9", "12"]);
    versions.sort();
    versions.dedup();
    for case in &cases {
        for version in &versions {
            must!(c, "MSET lua", case.stored.as_bytes(), "native", case.stored.as_bytes());
            let lua = run!(c, "EVAL", LUA_CAS, "1 lua", version, "{} 60000") == ":1";
            let native = run!(c, "VSTATE.CAS native", version, "{}")[0] == "OK";
            assert_eq!(native, lua, "{version} against {}", case.stored);
            assert_eq!(native, case.kind != "malformed" && case.version == *version);
        }
    }
}
