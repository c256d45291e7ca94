//! What a plugin's author needs: a new project, its build, and its tests.
//!
//! Building runs the project's own tools with the author's own rights. Nothing that installs or runs
//! a plugin depends on this crate, so an install never builds a plugin. The same toolchains also build
//! the interpreters of the `script` tier, from plugward's own drivers.

mod build;
mod language;
mod rehearsal;
mod scaffold;
mod sdk;
mod watch;

pub use build::{Built, build, prepare_interpreter};
pub use language::Language;
pub use rehearsal::{Learned, Rehearsal, install_folder};
pub use scaffold::scaffold;
pub use watch::Sources;
