//! Runs programs on the C libraries that vstate ships for, and on arm64 by emulation.

use crate::shell::{output, shell};
use std::path::Path;
use std::process::Command;
use tempfile::TempDir;
use testkit::project_path;

pub struct Platform {
    pub name: &'static str,
    zig_target: &'static str,
    loader: &'static str,
}

pub const X86_64_GNU: Platform = Platform {
    name: "x86_64-gnu",
    zig_target: "x86_64-linux-gnu.2.17",
    loader: "ld-linux-x86-64.so.2",
};
pub const X86_64_MUSL: Platform = Platform {
    name: "x86_64-musl",
    zig_target: "x86_64-linux-musl",
    loader: "ld-musl-x86_64.so.1",
};
pub const AARCH64_GNU: Platform = Platform {
    name: "aarch64-gnu",
    zig_target: "aarch64-linux-gnu.2.17",
    loader: "ld-linux-aarch64.so.1",
};
pub const AARCH64_MUSL: Platform = Platform {
    name: "aarch64-musl",
    zig_target: "aarch64-linux-musl",
    loader: "ld-musl-aarch64.so.1",
};
pub const PLATFORMS: [Platform; 4] = [X86_64_GNU, X86_64_MUSL, AARCH64_GNU, AARCH64_MUSL];

pub fn sysroot(name: &str) -> String {
    output(Command::new(project_path("scripts/sysroot")).arg(name))
}

impl Platform {
    pub fn is_arm64(&self) -> bool {
        self.name.starts_with("aarch64")
    }

    /// The words that run a program with this platform's own loader and C library.
    pub fn runner(&self) -> Vec<String> {
        let lib = sysroot(self.name) + "/lib";
        let emulator = self.is_arm64().then(|| "qemu-aarch64".to_owned());
        let loader = [format!("{lib}/{}", self.loader), "--library-path".into(), lib];
        emulator.into_iter().chain(loader).collect()
    }

    /// Compiles load.c.
    pub fn build_host(&self, path: &Path) {
        let line = format!(
            r#"scripts/tool cargo-zigbuild zig cc -- -target {} -dynamic -Wall -Werror -s tests/shipping/load.c -ldl -o "$TO""#,
            self.zig_target
        );
        output(shell(&project_path(""), &line).env("TO", path));
    }

    /// What load.c prints of the module.
    pub fn load(&self, module: &Path) -> String {
        let dir = TempDir::new().unwrap();
        let (runner, host) = (self.runner(), dir.path().join("load"));
        self.build_host(&host);
        let ran =
            Command::new(&runner[0]).args(&runner[1..]).arg(host).arg(module).output().unwrap();
        String::from_utf8([ran.stdout, ran.stderr].concat()).unwrap()
    }

    #[track_caller]
    pub fn assert_loads(&self, module: &Path) {
        let libc = if self.name.ends_with("musl") { "musl" } else { "glibc 2.17" };
        assert_eq!(self.load(module), format!("loaded by {libc}\n"), "{}", self.name);
    }
}
