use crate::contents::Archive;
use crate::shell::{files, output, shell};
use std::path::Path;
use tempfile::TempDir;
use testkit::{Launch, module_path, project_path, run};

fn assert_serves(launch: Launch) {
    let server = launch.start();
    run!(server.client(), "VSTATE.CAS k ABSENT {}").ok_version();
}

/// The files that a clone has, with no module built. Compiled dependencies are lent, for speed.
fn fresh_clone() -> TempDir {
    module_path();
    let clone = TempDir::new().unwrap();
    let line = r#"git ls-files -z --cached --others --exclude-standard | xargs -0 cp --parents -t "$TO"
        mkdir "$TO/target"; cp -a target/release "$TO/target"; rm "$TO"/target/release/{,deps/}libvstate.so"#;
    output(shell(&project_path(""), line).env("TO", clone.path()));
    clone
}

#[test]
fn the_archive_and_the_installed_files_work_without_the_checkout() {
    let (clone, outside) = (fresh_clone(), TempDir::new().unwrap());
    let line = r#"umask 077; make dist-module; cp -r dist "$OUT"
        make install DESTDIR="$OUT/staged"; make install PREFIX="$OUT/my prefix""#;
    output(shell(clone.path(), line).env("OUT", outside.path()));
    drop(clone);

    let archive = Archive::unpack(&outside.path().join("dist"), std::env::consts::ARCH);
    assert_serves(Launch { module: Some(archive.module()), ..Launch::new("") });

    let staged = outside.path().join("staged/usr/local");
    let example = "share/doc/vstate/redis.conf.example";
    assert_eq!(
        files(&staged),
        format!("lib/vstate/libvstate.so 755\nshare/doc/vstate/LICENSE 644\n{example} 644")
    );
    let config = |prefix: &Path| std::fs::read_to_string(prefix.join(example)).unwrap();
    assert!(config(&staged).contains("\nloadmodule \"/usr/local/lib/vstate/libvstate.so\"\n"));
    assert_serves(Launch::new(&config(&outside.path().join("my prefix"))).without_module());
}
