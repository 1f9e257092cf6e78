//! What users are given: the archive, the installed files and the image. The image needs root and
//! buildah, so this stands apart from the suite.

mod archive;
mod contents;
mod image;
mod shell;

use shell::{output, shell};
use tempfile::TempDir;
use testkit::{module_path, project_path};

/// The files that a clone has, with no module built. Compiled dependencies are lent, for speed.
fn fresh_clone() -> TempDir {
    module_path();
    let clone = TempDir::new().unwrap();
    let line = r#"git ls-files -z --cached --others --exclude-standard | xargs -0 cp --parents -t "$TO"
        mkdir "$TO/target"; cp -a target/release "$TO/target"; rm "$TO"/target/release/{,deps/}libvstate.so"#;
    output(shell(&project_path(""), line).env("TO", clone.path()));
    clone
}
