//! Loading and unloading, in all the ways that could harm the server.

use crate::wait::waiter;
use testkit::{Launch, Server, c_library, module_path, must, random_traffic, run};

#[test]
fn the_module_unloads_and_loads_again() {
    let server = Launch::new("enable-module-command yes").without_module().start();
    let mut c = server.client();
    let path = module_path().to_str().unwrap().as_bytes();
    run!(c, "MODULE LOAD", path, "max-payload 1mb").assert_error("ERR Error loading the extension");
    assert!(server.log().contains("vstate: not loaded: it takes no arguments"));
    run!(c, "MODULE LOADEX", path, "CONFIG vstate.validate always")
        .assert_error("ERR Error loading the extension");
    assert_eq!(run!(c, "MODULE LOAD", path), "+OK");
    let mut version = run!(c, "VSTATE.SET k {}").number();
    for _ in 0..3 {
        run!(c, "MODULE LOAD", path).assert_error("ERR Error loading the extension");
        version = run!(c, "VSTATE.CAS k", version, "{}").ok_version();
        assert_eq!(run!(c, "MODULE UNLOAD vstate"), "+OK");
        run!(c, "VSTATE.GET k").assert_error("ERR unknown command");
        assert_eq!(run!(c, "MODULE LOADEX", path, "CONFIG vstate.max-payload 2"), "+OK");
        run!(c, r#"VSTATE.SET k {"a":1}"#).assert_error("ERR the payload is larger");
        assert_eq!(c.stat("vstate", "vstate_writes"), 0);
    }
}

#[test]
fn an_unload_is_refused_while_an_acl_rule_names_a_command() {
    let server = Server::with("enable-module-command yes");
    let mut c = server.client();
    for rules in ["+vstate.get", "+@all -VSTATE.SET", "+get (~k +vstate.cas)", "+vstate.get|k"] {
        assert_eq!(run!(c, "ACL SETUSER u reset", rules), "+OK");
        run!(c, "MODULE UNLOAD vstate").assert_error("ERR Error unloading module");
        assert!(run!(c, "ACL LIST").to_string().to_lowercase().contains("vstate."));
        run!(c, "VSTATE.CAS k ANY {}").ok_version();
    }
    must!(c, "ACL SETUSER u reset +@all -@write ~vstate.*");
    must!(c, "CONFIG SET vstate.validate json");
    assert_eq!(run!(c, "MODULE UNLOAD vstate"), "+OK");
    assert!(server.log().contains("the unload resets its configs"));
    assert_eq!(run!(c, "MODULE LOAD", module_path().to_str().unwrap().as_bytes()), "+OK");
    assert_eq!(run!(c, "ACL LIST").items().len(), 2);
}

#[test]
fn a_server_that_names_the_module_again_starts_and_says_so() {
    let copy = tempfile::tempdir().unwrap();
    let other_path = copy.path().join("libvstate.so");
    std::fs::copy(module_path(), &other_path).unwrap();
    let again = format!("loadmodule {:?}\nloadmodule {other_path:?}", module_path());
    let server = Server::with(&format!("{again}\nenable-module-command yes\nvstate.max-payload 2"));
    assert_eq!(server.log().matches("more than one loadmodule").count(), 2);
    let mut c = server.client();
    for name in ["vstate-duplicate-1", "vstate"] {
        run!(c, "MODULE UNLOAD", name).assert_error("ERR Error unloading module");
    }
    run!(c, "VSTATE.CAS k ANY {}").ok_version();
    run!(c, r#"VSTATE.SET k {"a":1}"#).assert_error("ERR the payload is larger");
}

#[test]
fn it_works_on_an_allocator_that_aligns_to_8_bytes_only() {
    let dir = tempfile::tempdir().unwrap();
    let shim = c_library("misaligning", &format!("MODULE={:?}", module_path()), dir.path());
    let server = Launch { module: Some(shim), ..Launch::new("") }.start();
    let (mut c, mut waiter) = (server.client(), waiter(&server, 0, "awaited ABSENT 0"));
    random_traffic(&mut c, 1, 2000);
    run!(c, "VSTATE.PATCH awaited ANY {}").ok_version();
    assert_eq!(waiter.receive()[0], "EXISTS");
}

#[test]
fn what_the_module_holds_counts_as_used_memory() {
    let server = Server::start();
    let mut c = server.client();
    let before = c.stat("memory", "used_memory");
    // The server keeps the arguments of a waiter, and vstate a copy of its operands.
    let operands = format!(r#"IF /a NE "{}" "#, "x".repeat(60_000)).repeat(64);
    let _waiter = waiter(&server, 0, &format!("k ANY 0 {operands}"));
    assert!(c.stat("memory", "used_memory") - before > 2 * 64 * 60_000);
}
