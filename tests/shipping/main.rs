//! What users are given: the archive, the installed files and the image. The image needs root and
//! buildah, so this stands apart from the suite.

mod archive;
mod contents;
mod image;
mod platform;
mod shell;
mod workshop;
