//! Runs each example's own tests, its programs, and the cases that all stores share, against a
//! single server and a cluster. It needs the examples' toolchains, so it stands apart from the suite.

mod cases;
mod driver;
mod rig;

use rig::Rig;

#[test]
fn java() {
    let rig = Rig::start("java");
    let echo = "exec:exec -Dexec.executable=echo -Dexec.classpathScope=test";
    let report = rig.own_tests(&format!("mvn -B -ntp test {echo} -Dexec.args=path=%classpath"));
    let path = report.lines().find_map(|line| line.strip_prefix("path=")).unwrap();
    let java = format!("java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -cp '{path}'");
    rig.program("mvn -B -q exec:java -Dexec.args='ARGS'");
    rig.program(&format!("{java} vstate.spring.Main ARGS"));
    cases::check(&rig, &format!("{java} vstate.Driver"), &["jedis", "spring"]);
}

#[test]
fn go() {
    let rig = Rig::start("go");
    rig.own_tests("go test -vet=off ./vstate");
    // `go run` would leave the driver running when it is killed.
    let built = env!("CARGO_TARGET_TMPDIR");
    rig.shell(&format!("go build -buildvcs=false -o '{built}/go/' . ./driver"));
    rig.program(&format!("'{built}/go/example' ARGS"));
    cases::check(&rig, &format!("'{built}/go/driver'"), &["go-redis"]);
}

#[test]
fn node() {
    let rig = Rig::start("node");
    rig.own_tests("npm test");
    rig.program("node main.js ARGS");
    cases::check(&rig, "node driver.js", &["ioredis"]);
}

#[test]
fn python() {
    let (rig, python) = (Rig::start("python"), "../../.tools/python/bin/python");
    rig.own_tests(&format!("{python} -m pytest -q"));
    rig.program(&format!("{python} main.py ARGS"));
    rig.program(&format!("{python} async_main.py ARGS"));
    cases::check(&rig, &format!("{python} driver.py"), &["redis-py", "asyncio"]);
}
