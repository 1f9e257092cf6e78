//! Runs each client package's own tests and the cases that all stores share, against a single
//! server and a cluster, and installs each as a user would. It needs the packages' toolchains, so
//! it stands apart from the suite.

mod cases;
mod driver;
mod install;
mod network;
mod rig;
mod shell;
mod spring;
mod worker;

use rig::Rig;
use shell::{JAVA, MAVEN, python};

#[test]
fn cases_in_java() {
    let rig = Rig::start("java");
    let echo = "exec:exec -Dexec.executable=echo -Dexec.classpathScope=test";
    let report = rig.own_tests(&format!(
        "{MAVEN} -Pchecks -pl tests -am test {echo} -Dexec.args=path=%classpath"
    ));
    let path = report.lines().rev().find_map(|line| line.strip_prefix("path=")).unwrap();
    cases::check(&rig, &format!("{JAVA} -cp '{path}' vstate.Driver"), &["jedis", "spring"]);
}

#[test]
fn cases_in_go() {
    let rig = Rig::start("go");
    rig.own_tests("go test -vet=off .");
    // `go run` would leave the driver running when it is killed.
    let driver = format!("'{}/go-driver'", env!("CARGO_TARGET_TMPDIR"));
    rig.shell.run(&format!("go build -buildvcs=false -o {driver} ./internal/driver"));
    cases::check(&rig, &driver, &["go-redis"]);
}

#[test]
fn cases_in_node() {
    let rig = Rig::start("node");
    rig.own_tests("npm test");
    cases::check(&rig, "node test/driver.js", &["ioredis"]);
}

#[test]
fn cases_in_python() {
    let (rig, python) = (Rig::start("python"), python());
    rig.own_tests(&format!("{python} -m pytest -q"));
    let driver = format!("env PYTHONPATH=src {python} tests/driver.py");
    cases::check(&rig, &driver, &["redis-py", "asyncio"]);
}
