//! What earlier releases stored still opens. Add a fixture for a new format, and never edit one.

use serde_json::Value;
use testkit::{Server, must, run};

fn words(line: &Value) -> Vec<Vec<u8>> {
    line.as_array().unwrap().iter().map(|word| word.as_str().unwrap().into()).collect()
}

#[test]
fn every_format_opens() {
    for (name, replays) in [("format-1.json", 1), ("format-2.json", 1), ("format-4.json", 2)] {
        let (server, fixture) = (Server::start(), crate::fixture(name));
        let mut c = server.client();
        for line in fixture["stored"].as_array().unwrap() {
            c.must(&words(line));
        }
        for check in fixture["checks"].as_array().unwrap() {
            let (reply, expected) =
                (c.call(&words(&check["command"])), check["reply"].as_str().unwrap());
            // The dots stand for the server's time.
            match expected.strip_suffix("...") {
                Some(start) => assert!(reply.to_string().starts_with(start), "{name}: {reply}"),
                None => assert_eq!(reply, expected),
            }
        }
        assert_eq!(c.stat("vstate", "vstate_replays"), replays);
    }
}

#[test]
fn the_splices_of_an_aof_still_apply() {
    let fixture = crate::fixture("format-3.json");
    let mut server = Server::with("appendonly yes");
    server.kill();
    let mut aof = Vec::new();
    for line in ["stored", "logged"].iter().flat_map(|part| fixture[part].as_array().unwrap()) {
        testkit::Client::encode(&words(line), &mut aof);
    }
    std::fs::write(server.path("appendonlydir/appendonly.aof.1.incr.aof"), aof).unwrap();
    server.restart();
    for check in fixture["checks"].as_array().unwrap() {
        let reply = server.client().call(&words(&check["command"]));
        assert_eq!(reply, check["reply"].as_str().unwrap());
    }
}

fn fingerprint(args: &str) -> String {
    let prefixed: Vec<u8> = args
        .split(' ')
        .flat_map(|arg| [&(arg.len() as u64).to_le_bytes(), arg.as_bytes()].concat())
        .collect();
    format!("{:032x}", xxhash_rust::xxh3::xxh3_128(&prefixed))
}

#[test]
fn only_picks_and_ids_make_a_receipt_of_format_2() {
    let server = Server::start();
    let mut c = server.client();
    let args = r#"3 k feed r EDIT ANY PUT /a "é,;" PICK /a PICK /b LOG ONCE 90000"#;
    let reply = run!(c, "VSTATE.TXN", args);
    let steps = format!(r#"{};6:"é,;";,{},"#, reply[1][1], reply[2][1]);
    assert_eq!(run!(c, "GET r"), format!("@vstate-receipt:2:{}:{steps}", fingerprint(args)));

    let args = "3 none feed other DEL ANY PICK /a LOG ONCE 90000";
    must!(c, "VSTATE.TXN", args);
    assert_eq!(run!(c, "GET other"), format!("@vstate-receipt:1:{}:,,", fingerprint(args)));
}

#[test]
fn a_receipt_has_the_documented_form() {
    let server = Server::start();
    let mut c = server.client();
    let args = "3 k n r CAS ANY {} COUNT f ONCE 90000";
    let version = run!(c, "VSTATE.TXN", args)[1].ok_version();
    let receipt = format!("@vstate-receipt:1:{}:{version},1,", fingerprint(args));
    assert_eq!(run!(c, "GET r"), receipt);

    for other_format in [":2:", ":3:"] {
        must!(c, "SET r", receipt.replacen(":1:", other_format, 1));
        assert_eq!(run!(c, "VSTATE.TXN", args)[3], "[EXISTS nil]");
    }
}
