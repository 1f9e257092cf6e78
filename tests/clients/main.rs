//! Runs each client package's own tests and the cases that all stores share, against a single
//! server and a cluster, and installs each as a user would. It needs the packages' toolchains, so
//! it stands apart from the suite.

mod cases;
mod driver;
mod install;
mod load;
mod mirror_programs;
mod network;
mod rig;
mod shell;
mod spring;
mod watcher;
mod worker;

use rig::{Rig, package_shell};
use shell::{JAVA, MAVEN, python};
use std::sync::LazyLock;

// Two tests use each of these drivers, and mustn't build it at the same time.
static JAVA_DRIVER: LazyLock<String> = LazyLock::new(|| {
    let echo = "exec:exec -Dexec.executable=echo -Dexec.classpathScope=test";
    let report = package_shell("java").run(&format!(
        "{MAVEN} -Pchecks -pl tests -am test-compile {echo} -Dexec.args=path=%classpath"
    ));
    let path = report.lines().rev().find_map(|line| line.strip_prefix("path=")).unwrap();
    format!("{JAVA} -cp '{path}' vstate.Driver")
});
static GO_DRIVER: LazyLock<String> = LazyLock::new(|| {
    // `go run` would leave the driver running when it is killed.
    let driver = format!("'{}/go-driver'", env!("CARGO_TARGET_TMPDIR"));
    package_shell("go").run(&format!("go build -buildvcs=false -o {driver} ./internal/driver"));
    driver
});
const NODE_DRIVER: &str = "node test/driver.js";

fn python_driver() -> String {
    format!("env PYTHONPATH=src {} tests/driver.py", python())
}

#[test]
fn cases_in_java() {
    let (rig, driver) = (Rig::start("java"), &*JAVA_DRIVER);
    rig.own_tests(&format!("{MAVEN} -Pchecks -pl tests -am test"));
    cases::check(&rig, driver, &["jedis", "spring"]);
}

#[test]
fn cases_in_go() {
    let rig = Rig::start("go");
    rig.own_tests("go test -vet=off .");
    cases::check(&rig, &GO_DRIVER, &["go-redis"]);
}

#[test]
fn cases_in_node() {
    let rig = Rig::start("node");
    rig.own_tests("npm test");
    cases::check(&rig, NODE_DRIVER, &["ioredis"]);
}

#[test]
fn cases_in_python() {
    let rig = Rig::start("python");
    rig.own_tests(&format!("{} -m pytest -q", python()));
    cases::check(&rig, &python_driver(), &["redis-py", "asyncio"]);
}

#[test]
fn mirror_in_java() {
    cases::check_mirrors(&package_shell("java"), &JAVA_DRIVER, &["jedis", "spring"]);
}

#[test]
fn mirror_in_go() {
    cases::check_mirrors(&package_shell("go"), &GO_DRIVER, &["go-redis"]);
}

#[test]
fn mirror_in_node() {
    cases::check_mirrors(&package_shell("node"), NODE_DRIVER, &["ioredis"]);
}

#[test]
fn mirror_in_python() {
    cases::check_mirrors(&package_shell("python"), &python_driver(), &["redis-py", "asyncio"]);
}
