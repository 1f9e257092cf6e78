//! Under `vstate.write native`, replicas and the AOF need no module.

use testkit::{Client, Launch, Server, must, run, words};

use crate::acl::WRITES;

fn write_one_of_everything(c: &mut Client) {
    let version = run!(c, "VSTATE.SET cas {} EX 5000");
    let commands = [
        words!("VSTATE.SET binary", b"{\0\xff}", "PX 5000000"),
        words!("VSTATE.CAS cas", version, r#"{"a":1} KEEPTTL"#),
        words!(r#"VSTATE.PATCH cas ANY {"b":2}"#),
        words!("VSTATE.SET large", format!("{{{}}}", "x".repeat(testkit::LARGE)), "EX 5000"),
        words!("VSTATE.SET cleared {} EX 5000"),
        words!("VSTATE.SET cleared {}"),
        words!("VSTATE.SET past {} PXAT 1"),
        words!("EXISTS past"),
        words!("VSTATE.SET deleted {}"),
        words!("VSTATE.DEL deleted PRESENT"),
        words!(
            r#"VSTATE.TXN 4 t counter index receipt CAS ABSENT {"n":0} EX 5000 COUNT f INTO /n INDEX t ONCE 5000000"#
        ),
        words!("VSTATE.EDIT cas ANY INCR /a 1"),
        words!("VSTATE.RENEW cleared ANY PX 5000000"),
        words!(
            "VSTATE.TXN 4 t cas feed out RENEW ANY PERSIST EDIT ANY REMOVE /b LOG MAXLEN ~ 5 NEW OLD EMIT FIELD f v"
        ),
        words!("EVAL", b"return redis.call('VSTATE.SET', KEYS[1], '{}', 'EX', 5000)", "1 lua"),
    ];
    c.must_pipeline(&commands);
    let replies =
        c.multi(&[words!("VSTATE.SET multi {} EX 5000"), words!("VSTATE.CAS multi 1 {}")]);
    assert_eq!(replies[1], format!("[STALE {}]", replies[0]));
    assert_eq!(run!(c, "DBSIZE"), ":12");
}

#[test]
fn a_replica_without_the_module_holds_the_same_bytes_and_deadlines() {
    let primary = Server::native("");
    let replica = primary.replica(Launch::new("propagation-error-behavior panic").without_module());
    write_one_of_everything(&mut primary.client());
    assert_eq!(run!(primary.client(), "WAIT 1 0"), ":1");
    primary.sync(&replica);
    assert_eq!(replica.client().snapshot(), primary.client().snapshot());
}

#[test]
fn the_aof_and_the_rdb_load_without_the_module() {
    let aof = "appendonly yes\nappendfsync always";
    for (config, save) in [(aof, "PING"), (aof, "BGREWRITEAOF"), ("", "SAVE")] {
        let mut server = Server::native(config);
        let mut c = server.client();
        write_one_of_everything(&mut c);
        must!(c, save);
        testkit::eventually("nothing is being saved", || {
            c.stat("persistence", "aof_rewrite_in_progress") == 0
        });
        let before = c.snapshot();
        server.launch.module = None;
        server.restart();
        assert_eq!(server.client().snapshot(), before, "{save}");
    }
}

#[test]
fn writes_propagate_as_native_commands_and_a_transaction_as_one_multi() {
    let server = Server::native("appendonly yes\nappendfsync always");
    let mut c = server.client();
    let first = run!(c, "VSTATE.SET a {} EX 100");
    let deadline = run!(c, "PEXPIRETIME a").int();
    assert_eq!(run!(c, "VSTATE.CAS a 1 {}")[0], "STALE");
    let second = run!(c, "VSTATE.TXN 4 b a n x CAS ABSENT {} DEL PRESENT COUNT f CHECK ABSENT")[1]
        .ok_version();

    let mut expected = Vec::new();
    let lines = format!(
        r#"SELECT 0;SET a {{"@v":{first}}} PXAT {deadline};MULTI;SET b {{"@v":{second}}};DEL a;HINCRBY n f 1;EXEC"#
    );
    lines.split(';').for_each(|line| Client::encode(&words!(line), &mut expected));
    let aof =
        std::fs::read_to_string(server.path("appendonlydir/appendonly.aof.1.incr.aof")).unwrap();
    assert_eq!(aof, String::from_utf8(expected).unwrap());
}

#[test]
fn a_read_only_replica_serves_reads_and_refuses_writes() {
    let primary = Server::start();
    let version = run!(primary.client(), "VSTATE.SET k {}");
    let replica = primary.replica(Launch::new(""));
    let mut c = replica.client();
    assert_eq!(run!(c, "VSTATE.GET k"), format!("[{version} {{}}]"));
    assert_eq!(run!(c, "VSTATE.MGET k"), format!("[[{version} {{}}]]"));
    assert_eq!(run!(c, "VSTATE.CHECK k", version), format!("[OK {version}]"));
    for write in WRITES {
        run!(c, format!("VSTATE.{write}")).assert_error("READONLY");
    }
}
