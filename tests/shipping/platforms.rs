//! The archives of `make dist-all`, on other processors and C libraries than this machine's.

mod contents;
mod job;
mod platform;
mod shell;

use contents::Archive;
use platform::{AARCH64_GNU, PLATFORMS, Platform, X86_64_GNU, X86_64_MUSL, sysroot};
use shell::output;
use std::process::Command;
use testkit::{Launch, project_path};

fn unpack(platform: &Platform) -> Archive {
    let dist = std::env::var("VSTATE_DIST").expect("`make test-platforms` names the folder");
    Archive::unpack(&project_path(&dist), platform.name)
}

#[test]
fn each_archive_loads_on_its_own_c_library() {
    for platform in PLATFORMS {
        platform.assert_loads(&unpack(&platform).module());
    }
}

#[test]
fn a_loader_refuses_the_archive_of_another_platform() {
    for (loader, other) in [(X86_64_GNU, X86_64_MUSL), (AARCH64_GNU, X86_64_GNU)] {
        let said = loader.load(&unpack(&other).module());
        assert!(said.contains(".so: ") && !said.contains("loaded by"), "{said}");
    }
}

/// RHEL 8 has such pages on arm64. The emulator doesn't.
#[test]
fn the_arm64_archives_are_laid_out_for_pages_of_64_kb() {
    for platform in PLATFORMS.iter().filter(|platform| platform.is_arm64()) {
        let archive = unpack(platform);
        let headers = output(Command::new("readelf").arg("-lW").arg(archive.module()));
        let segments: Vec<_> = headers.lines().filter(|line| line.starts_with("  LOAD")).collect();
        assert!(!segments.is_empty());
        assert!(segments.iter().all(|line| line.ends_with(" 0x10000")), "{headers}");
    }
}

#[test]
fn an_arm64_server_does_the_job() {
    let (archive, root) = (unpack(&AARCH64_GNU), sysroot("arm64-redis"));
    // Under the emulator, the server's test for a bug of old kernels can't pass.
    let server = Launch {
        command: vec![format!("{root}/usr/bin/redis-server")],
        module: Some(archive.module()),
        ..Launch::new("ignore-warnings ARM64-COW-BUG")
    };
    let server = server.under(&["qemu-aarch64", "-L", &root]).start();
    assert!(server.client().info("server", "os").unwrap().ends_with(" aarch64"));
    job::run_on(&server);
}

#[test]
fn a_server_on_the_oldest_glibc_does_the_job() {
    let archive = unpack(&X86_64_GNU);
    let mut launch = Launch { module: Some(archive.module()), ..Launch::new("") };
    launch.command.splice(..0, X86_64_GNU.runner());
    let server = launch.start();
    let maps = format!("/proc/{}/maps", server.client().stat("server", "process_id"));
    assert!(std::fs::read_to_string(maps).unwrap().contains("/libc-2.17.so"));
    job::run_on(&server);
}
