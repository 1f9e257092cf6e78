//! Run against Redis 6.2, so it stands apart from the suite.

use testkit::{Launch, module_path, run};

#[test]
fn an_older_server_refuses_the_load_and_keeps_running() {
    let server = Launch::new("").without_module().start();
    assert!(server.redis_version() < (7, 0));
    let mut c = server.client();
    run!(c, "MODULE LOAD", module_path().to_str().unwrap().as_bytes())
        .assert_error("ERR Error loading the extension");
    assert_eq!(
        server.log().matches("vstate: not loaded: it needs Redis 7.0 or later, or Valkey").count(),
        1
    );
    assert_eq!(run!(c, "MODULE LIST"), "[]");
    assert_eq!(run!(c, "SET k v"), "+OK");
}
