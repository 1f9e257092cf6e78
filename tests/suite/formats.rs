//! What earlier releases stored still opens. Add a fixture for a new format, and never edit one.

use serde_json::Value;
use testkit::{Server, run};

fn words(line: &Value) -> Vec<Vec<u8>> {
    line.as_array().unwrap().iter().map(|word| word.as_str().unwrap().into()).collect()
}

#[test]
fn format_1_opens() {
    let (server, fixture) = (Server::start(), crate::fixture("format-1.json"));
    let mut c = server.client();
    for line in fixture["stored"].as_array().unwrap() {
        assert!(!c.call(&words(line)).is_error(""));
    }
    for check in fixture["checks"].as_array().unwrap() {
        assert_eq!(c.call(&words(&check["command"])), check["reply"].as_str().unwrap());
    }
    assert_eq!(c.stat("vstate", "vstate_replays"), 1);
}

#[test]
fn a_receipt_has_the_documented_form() {
    let server = Server::start();
    let mut c = server.client();
    let args = "3 k n r CAS ANY {} COUNT f ONCE 90000";
    let version = run!(c, "VSTATE.TXN", args)[1].ok_version();
    let prefixed: Vec<u8> = args
        .split(' ')
        .flat_map(|arg| [&(arg.len() as u64).to_le_bytes(), arg.as_bytes()].concat())
        .collect();
    let receipt =
        format!("@vstate-receipt:1:{:032x}:{version},1,", xxhash_rust::xxh3::xxh3_128(&prefixed));
    assert_eq!(run!(c, "GET r"), receipt);

    run!(c, "SET r", receipt.replacen(":1:", ":2:", 1));
    assert_eq!(run!(c, "VSTATE.TXN", args)[3], "[EXISTS nil]");
}
