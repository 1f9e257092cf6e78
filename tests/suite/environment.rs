//! Protocols, transactions, scripts, memory limits, other types and renamed commands.

use std::io::{Read, Write};
use testkit::{Client, Launch, Server, must, run, words};

#[test]
fn resp2_and_resp3_differ_only_in_nil() {
    let server = Server::start();
    must!(server.client(), r#"SET k {"@v":9007199254740993}"#);
    for (protocol, nil) in [(2, "$-1\r\n"), (3, "_\r\n")] {
        let mut socket = std::net::TcpStream::connect(("127.0.0.1", server.port)).unwrap();
        let commands = "VSTATE.GET k\r\nVSTATE.GET none\r\nVSTATE.CAS none 1 {} GET\r\nVSTATE.TXN 1 n COUNT f\r\nDEL n\r\nVSTATE.GET k PICK /a\r\nVSTATE.MWAIT 1 none 1 0 PICK /a";
        write!(socket, "HELLO {protocol}\r\nECHO start\r\n{commands}\r\nQUIT\r\n").unwrap();
        let mut wire = String::new();
        socket.read_to_string(&mut wire).unwrap();
        let expected = [
            "*2\r\n$16\r\n9007199254740993\r\n$2\r\n{}\r\n",
            nil,
            &format!("*3\r\n$7\r\nMISSING\r\n{nil}{nil}"),
            "*2\r\n$2\r\nOK\r\n*2\r\n$2\r\nOK\r\n$1\r\n1\r\n:1\r\n",
            &format!("*2\r\n$16\r\n9007199254740993\r\n*1\r\n{nil}"),
            &format!("*1\r\n*4\r\n$4\r\nnone\r\n$7\r\nMISSING\r\n{nil}{nil}+OK\r\n"),
        ];
        assert_eq!(wire.split_once("start\r\n").unwrap().1, expected.concat());
    }
}

#[test]
fn commands_work_inside_multi_scripts_and_functions() {
    let server = Server::start();
    let mut c = server.client();
    let replies = c.multi(&[
        words!("VSTATE.SET k {}"),
        words!("VSTATE.CAS k 1 {}"),
        words!("VSTATE.SET k 1"),
        words!("VSTATE.GET k"),
    ]);
    assert_eq!(replies[1], format!("[STALE {}]", replies[0]));
    replies[2].assert_error("BADJSON the payload must be a JSON object");
    assert_eq!(replies[3], format!("[{} {{}}]", replies[0]));

    let body = r#"
        local version = redis.call('VSTATE.GET', KEYS[1])[1]
        version = redis.call('VSTATE.CAS', KEYS[1], version, '{"a":1}', 'PX', 90000)[2]
        version = redis.call('VSTATE.TXN', 1, KEYS[1], 'PATCH', version, '{"b":2}')[2][2]
        version = redis.call('VSTATE.EDIT', KEYS[1], version, 'INCR', '/b', 0, 'IF', '/a', 'EQ', 1)[2]
        return redis.call('VSTATE.RENEW', KEYS[1], version, 'PERSIST')"#;
    let library = format!("#!lua name=l\nredis.register_function('f', function(KEYS) {body} end)");
    assert_eq!(run!(c, "FUNCTION LOAD", library.as_bytes()), "l");
    for call in [words!("EVAL", body.as_bytes(), "1 k"), words!("FCALL f 1 k")] {
        let version = c.call(&call).ok_version();
        assert_eq!(run!(c, "VSTATE.GET k"), format!(r#"[{version} {{"a":1,"b":2}}]"#));
    }
    assert_eq!(
        run!(c, "EVAL_RO", b"return redis.call('VSTATE.CHECK', KEYS[1], 'PRESENT')[1]", "1 k"),
        "OK"
    );
    run!(c, "EVAL_RO", b"return redis.call('VSTATE.DEL', KEYS[1], 'ANY')", "1 k")
        .assert_error("ERR Write commands are not allowed from read-only scripts");
    assert_eq!(run!(c, "EXISTS k"), ":1");
}

#[test]
fn full_memory_stops_writes_but_not_reads_renewals_or_deletes() {
    let server = Server::start();
    let mut c = server.client();
    let version = run!(c, "VSTATE.SET k {}");
    must!(c, "CONFIG SET maxmemory 1");
    for write in
        ["SET k {}", "CAS k ANY {}", "PATCH k ANY {}", "EDIT k ANY REMOVE /a", "TXN 1 k DEL ANY"]
    {
        run!(c, format!("VSTATE.{write}")).assert_error("OOM");
    }
    assert_eq!(run!(c, "VSTATE.GET k"), format!("[{version} {{}}]"));
    assert_eq!(run!(c, "VSTATE.RENEW k", version, "EX 900"), format!("[OK {version}]"));
    assert_eq!(run!(c, "VSTATE.DEL k", version), "[OK nil]");
    assert_eq!(run!(c, "DBSIZE"), ":0");
}

/// Commands that make `k` a key of each other type that the server has.
pub fn other_types(c: &mut Client) -> Vec<&'static str> {
    let mut makers = vec!["LPUSH k x", "SADD k x", "ZADD k 1 x", "HSET k f x", "XADD k * f x"];
    if run!(c, "COMMAND INFO ARSET") != "[nil]" {
        makers.push("ARSET k 0 x");
    }
    makers
}

#[test]
fn a_key_of_another_type_is_never_touched() {
    let server = Server::start();
    let mut c = server.client();
    for maker in other_types(&mut c) {
        must!(c, "DEL k");
        must!(c, maker);
        let before = c.snapshot();
        let commands = [
            "GET k",
            "SET k {}",
            "SET k {} NX",
            "CAS k ANY {}",
            "CAS k ABSENT {}",
            "DEL k ANY",
            "CHECK k ANY",
            "PATCH k ANY {}",
            "GET k PICK /a",
            "EDIT k ANY REMOVE /a",
            "RENEW k ANY PERSIST",
            "MWAIT 2 none k ABSENT PRESENT 0",
            "WAIT k PRESENT 0",
            "TXN 1 k DEL ANY",
        ];
        for command in commands {
            run!(c, format!("VSTATE.{command}")).assert_error("WRONGTYPE");
        }
        assert_eq!(run!(c, "VSTATE.MGET k"), "[nil]");
        assert_eq!(c.snapshot(), before);
    }
}

#[test]
fn nothing_is_acknowledged_or_half_written_without_the_native_commands() {
    let txn = "VSTATE.TXN 3 old n new DEL ANY COUNT f CAS ANY {}";
    let cases = [
        (
            "SET",
            vec![
                "VSTATE.SET old {}",
                "VSTATE.CAS new ANY {}",
                "VSTATE.PATCH old ANY {}",
                "VSTATE.TXN 2 old r DEL ANY ONCE 900",
                txn,
            ],
        ),
        ("DEL", vec!["VSTATE.DEL old ANY", "VSTATE.TXN 2 new old CAS ANY {} DEL ANY"]),
        ("HINCRBY", vec![txn]),
        ("PEXPIREAT", vec!["VSTATE.TXN 2 new old CAS ANY {} RENEW ANY EX 9"]),
        ("PERSIST", vec!["VSTATE.RENEW old ANY PERSIST"]),
        ("XADD", vec!["VSTATE.TXN 2 new feed CAS ANY {} LOG"]),
        ("XINFO", vec!["VSTATE.TXN 3 old new feed DEL ANY CAS ANY {} LOG"]),
    ];
    for (native, commands) in cases {
        let server = Server::with(&format!("rename-command {native} other-name"));
        let replica = server.replica(Launch::new(""));
        let mut c = server.client();
        must!(c, "MSET old {}");
        must!(c, "XGROUP CREATE feed g $ MKSTREAM");
        let before = c.snapshot();
        for command in commands {
            run!(c, command).assert_error(&format!(
                "ERR nothing was written: vstate needs the {native} command"
            ));
        }
        server.sync(&replica);
        assert_eq!(c.snapshot(), before);
        assert_eq!(replica.client().snapshot(), before);
    }
}
