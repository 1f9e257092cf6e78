//! Key patterns and categories.

use testkit::{Client, Server, run};

const READS: [&str; 6] =
    ["GET k", "FEED k", "MGET k", "CHECK k ANY", "WAIT k 1 1", "MWAIT 1 k 1 1"];
pub const WRITES: [&str; 7] = [
    "SET k {}",
    "CAS k ANY {}",
    "PATCH k ANY {}",
    "EDIT k ANY REMOVE /a",
    "RENEW k ANY PERSIST",
    "DEL k ANY",
    "TXN 1 k CHECK ANY",
];
const ALL: usize = READS.len() + WRITES.len();

pub fn user(server: &Server, rules: &str) -> Client {
    let mut c = server.client();
    assert_eq!(run!(c, "ACL SETUSER u reset on nopass", rules), "+OK");
    assert_eq!(run!(c, "AUTH u x"), "+OK");
    c
}

/// The commands that a user with these rules may run.
fn allowed(server: &Server, rules: &str) -> Vec<&'static str> {
    let mut c = user(server, rules);
    let permitted = |command: &&str| {
        let reply = run!(c, format!("VSTATE.{command}"));
        assert_eq!(reply.is_error(""), reply.is_error("NOPERM"), "{reply}");
        !reply.is_error("")
    };
    READS.into_iter().chain(WRITES).filter(permitted).collect()
}

#[test]
fn key_permissions_follow_what_a_command_reveals_and_changes() {
    let server = Server::start();
    assert_eq!(allowed(&server, "+@all ~k").len(), ALL);
    assert_eq!(allowed(&server, "+@all ~other"), [""; 0]);
    assert_eq!(allowed(&server, "+@all %R~k"), READS);
    assert_eq!(allowed(&server, "+@all %W~k"), ["SET k {}"]);
    assert_eq!(allowed(&server, "+vstate.cas ~k"), ["CAS k ANY {}"]);
}

#[test]
fn a_category_that_is_taken_away_takes_its_commands_on_every_server() {
    let server = Server::start();
    assert_eq!(allowed(&server, "+@all -@write ~*"), READS);
    assert_eq!(allowed(&server, "+@all -@read ~*"), WRITES);
    assert_eq!(allowed(&server, "+@all -@string ~*"), [""; 0]);
    assert_eq!(allowed(&server, "+@all -set -get ~*").len(), ALL);
    run!(user(&server, "+@all -@write ~*"), "VSTATE.SPLICE k 5 9 0,0,0:;").assert_error("NOPERM");
}

#[test]
fn neither_another_key_nor_a_renamed_command_gives_a_category_back() {
    let server = Server::with("rename-command APPEND \"\"\nrename-command MGET \"\"");
    assert_eq!(allowed(&server, "+@all -@write ~*"), READS);
    assert_eq!(allowed(&server, "+@all -@read ~*"), WRITES);
    let mut c = user(&server, "+@all -@write -@read ~* (~mine +set +get)");
    for command in ["TXN 2 mine k CHECK ANY CAS ANY {}", "MGET mine k", "MWAIT 2 mine k 1 1 1"] {
        run!(c, format!("VSTATE.{command}")).assert_error("NOPERM");
    }
}

#[test]
fn on_redis_7_0_a_user_without_the_probe_has_the_commands_that_its_rules_leave() {
    let server = Server::start();
    let others = "-vstate.set -vstate.patch -vstate.edit -vstate.renew -vstate.del -vstate.txn";
    let rules = if server.redis_version() < (7, 2) {
        format!("-vstate.acl-probe {others}")
    } else {
        "+vstate.cas".into()
    };
    assert_eq!(
        allowed(&server, &format!("+@all -@write {rules} ~*")),
        [&READS[..], &["CAS k ANY {}"]].concat()
    );
}

#[test]
fn a_command_is_granted_by_its_name_and_from_redis_7_2_by_its_category() {
    let server = Server::start();
    assert_eq!(allowed(&server, "+vstate.get +vstate.edit ~*"), ["GET k", "EDIT k ANY REMOVE /a"]);
    let reader_with_cas = if server.redis_version() >= (7, 2) {
        assert_eq!(allowed(&server, "+@read ~*"), READS);
        assert_eq!(allowed(&server, "+@write ~*"), WRITES);
        assert_eq!(allowed(&server, "+@blocking ~*"), ["WAIT k 1 1", "MWAIT 1 k 1 1"]);
        assert_eq!(allowed(&server, "+@string ~*").len(), ALL);
        "+@all -@write +vstate.cas ~*"
    } else {
        assert_eq!(allowed(&server, "+@read +@write ~*"), [""; 0]);
        "-@all +@read +vstate.get +vstate.feed +vstate.mget +vstate.check +vstate.wait +vstate.mwait +vstate.cas ~*"
    };
    assert_eq!(allowed(&server, reader_with_cas), [&READS[..], &["CAS k ANY {}"]].concat());
}

#[test]
fn every_key_of_a_multi_key_command_is_checked() {
    let server = Server::start();
    let mut c = user(&server, "+vstate.txn +vstate.mget +vstate.mwait ~ok:* %R~read-only");
    for keys in ["no ok:b ok:c", "ok:a no ok:c", "ok:a ok:b no", "ok:a read-only ok:c"] {
        run!(c, "VSTATE.TXN 3", keys, "CAS ANY {} CHECK ANY COUNT f").assert_error("NOPERM");
    }
    run!(c, "VSTATE.MGET ok:a no").assert_error("NOPERM");
    run!(c, "VSTATE.MWAIT 2 ok:a no 1 1 0").assert_error("NOPERM");
    assert_eq!(run!(c, "VSTATE.MWAIT 2 read-only ok:a ABSENT ABSENT 1"), "nil");
    assert_eq!(run!(server.client(), "DBSIZE"), ":0");
    assert_eq!(run!(c, "VSTATE.TXN 3 ok:a ok:b ok:c CAS ANY {} CHECK ANY COUNT f")[0], "OK");
}

#[test]
fn a_reader_gains_no_write_through_a_script() {
    let server = Server::start();
    let script = b"return redis.pcall('VSTATE.EDIT', KEYS[1], 'ANY', 'INCR', '/n', 1)";
    let reply = run!(user(&server, "+@all -@write +eval ~*"), "EVAL", script, "1 k");
    reply.assert_error_among(&[
        "may not run vstate's writes",
        "no permissions to run the 'vstate.edit'",
    ]);
    assert_eq!(run!(user(&server, "+@all ~*"), "EVAL", script, "1 k")[0], "OK");
}

#[test]
fn records_need_xadd_on_their_stream() {
    let server = Server::start();
    let script = b"return redis.pcall('VSTATE.TXN', 1, KEYS[1], 'EMIT', 'FIELD', 'f', 'v')";
    let mut c = user(&server, "+vstate.txn +eval ~* (+xadd ~open)");
    for step in ["LOG", "EMIT FIELD f v"] {
        run!(c, "VSTATE.TXN 2 k closed CAS ANY {}", step).assert_error("NOPERM");
        run!(c, "EVAL", script, "1 closed").assert_error("NOPERM");
        assert_eq!(run!(server.client(), "DBSIZE"), ":0");
    }
    assert_eq!(run!(c, "VSTATE.TXN 2 k open CAS ANY {} LOG")[0], "OK");
    assert_eq!(run!(c, "EVAL", script, "1 open")[0], "OK");
    assert_eq!(run!(server.client(), "XLEN open"), ":2");
}
