//! What the image does, on bases with real servers and on bases for each platform.

use crate::contents::assert_notices;
use crate::platform::{PLATFORMS, X86_64_GNU, X86_64_MUSL};
use crate::shell::{files, output};
use crate::workshop::{Image, Workshop};
use serde_json::json;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;
use testkit::{Client, Launch, eventually, project_path, run, words};

const LOAD: &str = "/usr/local/lib/vstate/libvstate.so";

#[test]
fn on_redis_8() {
    works_on("redis", "gnu", "redis-8.8");
}

#[test]
fn on_redis_7_0_with_the_shell_and_tools_of_alpine() {
    works_on("redis", "busybox", "debian");
}

#[test]
fn on_valkey() {
    works_on("valkey", "gnu", "valkey-9.1");
}

fn works_on(flavour: &str, tools: &str, server: &str) {
    let workshop = Workshop::new();
    let server = server_path(server);
    let image = workshop.build(&X86_64_GNU, flavour, tools, &server);
    let config = &image.described["config"];
    assert_eq!(
        (&config["Volumes"], &config["WorkingDir"]),
        (&json!({"/data": {}}), &json!("/data"))
    );

    every_start_loads_the_module_once(&image, flavour);
    a_start_that_skips_the_entrypoint_gets_the_module(&image, flavour);
    the_health_check_says_why_it_fails(&image, flavour);
    the_health_check_knows_the_default_ports(&image, flavour);
    the_binary_keeps_its_other_jobs(&image, flavour);
    an_init_container_gives_the_module_to_a_stock_server(&image, &server);
}

fn server_path(name: &str) -> PathBuf {
    output(Command::new(project_path("scripts/server")).arg(name)).into()
}

/// Each config asks for `validate json`, which shows that it was read.
fn volume() -> TempDir {
    let volume = TempDir::new().unwrap();
    std::fs::set_permissions(volume.path(), PermissionsExt::from_mode(0o777)).unwrap();
    std::fs::create_dir(volume.path().join("sub")).unwrap();
    // As long as the stock redis.conf, which is more than a pipe holds.
    let comments = format!("# $HOME `id` \\ loadmodule {LOAD}\n").repeat(2000);
    let files = [
        ("plain.conf", format!("{comments}vstate.validate json")),
        ("outer.conf", "include \"/data/inner *.conf\"\r\n".into()),
        ("inner one.conf", format!("  LoadModule \"{LOAD}\"\r\nvstate.validate json")),
        ("relative.conf", "dir sub\ninclude loads.conf\ndir /data\n".into()),
        ("sub/loads.conf", format!("loadmodule {LOAD}\nvstate.validate json\n")),
        ("sentinel.conf", String::new()),
    ];
    files.iter().for_each(|(name, text)| std::fs::write(volume.path().join(name), text).unwrap());
    volume
}

/// Gives the owner and the mode of the file that the server saves.
#[track_caller]
fn assert_serves(image: &Image, options: &str, command: &str, validate: &str) -> (u32, u32) {
    let container = image.start(volume(), options, command);
    let mut c = Client::connect(container.port);
    assert_eq!(run!(c, "MODULE LIST").to_string().matches("name vstate").count(), 1, "{command}");
    assert_eq!(run!(c, "CONFIG GET vstate.validate")[1], validate, "{options} {command}");
    run!(c, "VSTATE.CAS k ABSENT {}").ok_version();
    assert_eq!(run!(c, "SAVE"), "+OK");
    assert_eq!(container.health("").unwrap().trim_end(), "vstate_writes:1");
    let dump = container.volume.path().join("dump.rdb").metadata().unwrap();
    (dump.uid(), dump.mode() & 0o777)
}

fn every_start_loads_the_module_once(image: &Image, flavour: &str) {
    let example = "/usr/local/share/doc/vstate/redis.conf.example";
    let starts = [
        ("", "$LISTEN --vstate.validate json", "json"),
        ("", &format!("{flavour}-server $LISTEN --appendonly yes"), "shape"),
        ("", "/usr/local/bin/redis-server $LISTEN", "shape"),
        ("", &format!("$LISTEN --loadmodule {LOAD}"), "shape"),
        ("", &format!("'--loadmodule {LOAD}' $LISTEN"), "shape"),
        ("", "/data/plain.conf $LISTEN", "json"),
        ("", &format!("{flavour}-server outer.conf $LISTEN --save 900 1"), "json"),
        ("", "--include /data/outer.conf $LISTEN", "json"),
        ("", "relative.conf $LISTEN", "json"),
        ("", &format!("{flavour}-server {example} $LISTEN"), "shape"),
        (r#"--env "VALKEY_EXTRA_FLAGS=/data/plain.conf $LISTEN""#, &image.words("/Cmd"), "json"),
        (r#"--env "VALKEY_EXTRA_FLAGS=/data/outer.conf $LISTEN""#, &image.words("/Cmd"), "json"),
        ("", r#"$LISTEN - <"$VOLUME/plain.conf""#, "json"),
        ("", r#"$LISTEN - <"$VOLUME/outer.conf""#, "json"),
        ("", r#"- $LISTEN <"$VOLUME/inner one.conf""#, "json"),
    ];
    for (options, args, validate) in starts {
        // The base's entrypoint has still left root, and set its umask.
        let saved = assert_serves(image, options, &format!("$ENTRYPOINT {args}"), validate);
        assert_eq!(saved, (999, 0o600), "{options} {args}");
    }
}

/// As Helm charts do. A pod's `command` replaces the entrypoint.
fn a_start_that_skips_the_entrypoint_gets_the_module(image: &Image, flavour: &str) {
    let starts = [
        (format!(r#"$ENTRYPOINT sh -c "{flavour}-server $LISTEN""#), "shape"),
        (r#"sh -c "exec /usr/local/bin/redis-server /data/plain.conf $LISTEN""#.into(), "json"),
        (format!("{flavour}-server /data/outer.conf $LISTEN"), "json"),
    ];
    for (command, validate) in starts {
        assert_eq!(assert_serves(image, "--user 1000", &command, validate).0, 1000);
    }
}

fn the_health_check_says_why_it_fails(image: &Image, flavour: &str) {
    let advice = format!("Add to its config: loadmodule {LOAD}");
    let bare = image.start(
        volume(),
        "",
        &format!(r#"sh -c "/usr/local/libexec/{flavour}-server $LISTEN""#),
    );
    assert!(bare.health("").unwrap_err().contains(&advice));
    assert!(Client::connect(bare.port).try_call(&words!("SHUTDOWN NOSAVE")).is_err());
    assert!(bare.health("").unwrap_err().contains("Connection refused"));

    let args = "--requirepass secret --enable-module-command yes --enable-debug-command yes \
        --key-load-delay 100000 --loading-process-events-interval-bytes 1024 --rdbcompression no";
    let container = image.start(volume(), "", &format!("$ENTRYPOINT $LISTEN {args}"));
    let said = container.health("").unwrap_err();
    assert!(said.contains("NOAUTH") && said.contains("REDISCLI_AUTH"), "{said}");
    let health = || container.health("--env REDISCLI_AUTH=secret");
    assert!(health().is_ok());

    let [mut c, mut reloader] = [(); 2].map(|()| Client::connect(container.port));
    assert_eq!(run!(reloader, "AUTH secret"), "+OK");
    assert_eq!(run!(c, "AUTH secret"), "+OK");
    assert_eq!(run!(c, "DEBUG POPULATE 1000 key 2000"), "+OK");
    reloader.send(&words!("DEBUG RELOAD"));
    eventually("the data is loading", || c.stat("persistence", "loading") == 1);
    assert!(health().unwrap_err().contains("still loading"));
    assert_eq!(run!(c, "CONFIG SET key-load-delay 0"), "+OK");
    assert_eq!(reloader.receive(), "+OK");

    assert_eq!(run!(c, "MODULE UNLOAD vstate"), "+OK");
    assert!(health().unwrap_err().contains(&advice));
}

/// The container gets a network and a process table of its own, as it does from an engine.
fn the_health_check_knows_the_default_ports(image: &Image, flavour: &str) {
    let (entrypoint, check) = (image.words("/Entrypoint"), image.words("/Healthcheck/Test"));
    let starts = [
        (image.words("/Cmd"), "vstate_writes:0"),
        ("sentinel.conf --sentinel".into(), "a sentinel answers"),
        (format!("{flavour}-sentinel sentinel.conf"), "a sentinel answers"),
    ];
    for (args, expected) in starts {
        let script = format!("{entrypoint} {args} >log 2>&1 & until {check}; do sleep 0.05; done");
        let line = format!(
            "timeout -s KILL 60 unshare --net --pid --kill-child --mount-proc sh <<'END'\nbusybox ip link set lo up && {}\nEND",
            image.line("", &format!("sh -c '{script}'"))
        );
        let said = image.run(&volume(), &line);
        assert!(said.lines().last().unwrap().starts_with(expected), "{args}: {said}");
    }
}

fn the_binary_keeps_its_other_jobs(image: &Image, flavour: &str) {
    let container = image.start(volume(), "", "$ENTRYPOINT $LISTEN");
    assert_eq!(run!(Client::connect(container.port), "SAVE"), "+OK");
    let run = |command: &str| image.run(&container.volume, &image.line("", command));
    assert!(run(&format!("{flavour}-check-rdb dump.rdb")).contains("RDB looks OK"));
    assert!(run("redis-server --version").contains(" v="));
    assert_eq!(run("docker-entrypoint.sh sh -c 'echo $#'"), "0");
}

/// The command is the one in the manifest.
fn an_init_container_gives_the_module_to_a_stock_server(image: &Image, server: &Path) {
    let manifest = std::fs::read_to_string(project_path("deploy/init-container.yaml")).unwrap();
    let command = manifest.split("command: [").nth(1).unwrap().split(']').next().unwrap();
    let shared = volume();
    image.run(
        &shared,
        &image.line(r#"--user 1000 -v "$VOLUME:/vstate""#, &command.replace(',', "")),
    );
    let (command, module) =
        (vec![server.display().to_string()], shared.path().join("libvstate.so"));
    let server = Launch { command, module: Some(module), ..Launch::new("") }.start();
    run!(server.client(), "VSTATE.CAS k ABSENT {}").ok_version();
}

/// In the place of a server these bases have load.c, built for their platform.
#[test]
fn the_module_fits_the_processor_and_the_c_library_of_the_base() {
    let (workshop, dir) = (Workshop::new(), TempDir::new().unwrap());
    let host = dir.path().join("load");
    for platform in PLATFORMS {
        platform.build_host(&host);
        std::fs::copy(&host, dir.path().join("redis-cli")).unwrap();
        let image = workshop.build(&platform, "redis", "busybox", &host);
        assert_eq!(image.described["architecture"] == "arm64", platform.is_arm64());

        let (module, docs) =
            (image.root.join(&LOAD[1..]), image.root.join("usr/local/share/doc/vstate"));
        platform.assert_loads(&module);
        assert_eq!(files(&docs), "LICENSE 644\nTHIRD-PARTY-NOTICES 644\nredis.conf.example 644");
        assert_notices(&module, &docs.join("THIRD-PARTY-NOTICES"));
        if platform.name == X86_64_MUSL.name {
            let command = format!("{} {}", image.words("/Entrypoint"), image.words("/Cmd"));
            assert_eq!(image.run(&volume(), &image.line("", &command)), "loaded by musl");
        }
    }
}

#[test]
fn a_base_of_another_kind_is_refused() {
    let (workshop, dir) = (Workshop::new(), TempDir::new().unwrap());
    for name in ["redis-server", "redis-cli"] {
        std::fs::copy(project_path("image/server-wrapper"), dir.path().join(name)).unwrap();
    }
    let mut make =
        workshop.make_image(&X86_64_GNU, "redis", "gnu", &dir.path().join("redis-server"));
    let ran = make.output().unwrap();
    let said = String::from_utf8_lossy(&ran.stderr);
    assert!(!ran.status.success() && said.contains("isn't a dynamically linked program"), "{said}");
}
