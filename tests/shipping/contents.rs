//! What every archive and image must hold.

use crate::shell::{files, output, shell};
use std::path::{Path, PathBuf};
use tempfile::TempDir;

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub struct Archive {
    dir: TempDir,
    name: String,
}

impl Archive {
    /// Checks the checksum, the files and the notices on the way.
    pub fn unpack(dist: &Path, platform: &str) -> Self {
        let (dir, name) = (TempDir::new().unwrap(), format!("vstate-{VERSION}-linux-{platform}"));
        let line =
            format!(r#"sha256sum --check {name}.tar.gz.sha256; tar -xzf {name}.tar.gz -C "$TO""#);
        output(shell(dist, &line).env("TO", dir.path()));
        let expected = [
            "LICENSE 644",
            "THIRD-PARTY-NOTICES 644",
            "libvstate.so 755",
            "redis.conf.example 644",
        ];
        assert_eq!(files(dir.path()), expected.map(|file| format!("{name}/{file}")).join("\n"));
        let archive = Self { dir, name };
        assert_notices(&archive.module(), &archive.module().with_file_name("THIRD-PARTY-NOTICES"));
        archive
    }

    pub fn module(&self) -> PathBuf {
        self.dir.path().join(&self.name).join("libvstate.so")
    }
}

/// The paths in the module's panic messages tell of crates that are in it, without asking cargo.
pub fn assert_notices(module: &Path, notices: &Path) {
    let notices = std::fs::read_to_string(notices).unwrap();
    let module = std::fs::read(module).unwrap();
    let module = String::from_utf8_lossy(&module);
    let folders: Vec<_> =
        module.split("/registry/src/").skip(1).filter_map(|path| path.split('/').nth(1)).collect();
    assert!(!folders.is_empty());

    let sections: Vec<_> = notices.split("\n==== ").skip(1).collect();
    let listed: Vec<_> =
        sections.iter().map(|section| section.lines().next().unwrap().replace(' ', "-")).collect();
    for folder in folders {
        assert!(listed.iter().any(|name| name == folder), "no notice of {folder}");
    }
    for section in sections {
        assert!(section.contains("\n---- "), "no licence text in {section}");
    }
    assert!(notices.contains("Copyright (c) 2019, Redis Labs Modules"));
    assert!(!notices.contains("\n==== proptest "), "a crate that only tests use is listed");
}
