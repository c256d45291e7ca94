//! A throwaway user who has compilers.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};

use crate::harness::{PLUGWARD, Ran, User, repository};

pub struct Author(pub User);

impl Author {
    pub fn new() -> Self {
        Self(User::new())
    }

    /// Runs `plugward plugin build`, with this machine's programs and package mirrors. Toolchains are
    /// kept from one run of the tests to the next.
    pub fn try_build(&self, folder: &Path) -> Ran {
        let real_home = env::home_dir().unwrap();
        let mut command = self.0.command(PLUGWARD);
        for (variable, default) in
            [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup"), ("npm_config_userconfig", ".npmrc")]
        {
            command.env(variable, real_home.join(default));
        }
        command.envs(env::vars_os()).env("HOME", &self.0.home).env("PLUGWARD_HOME", repository("target/authoring"));
        command.env("CARGO_TARGET_DIR", repository("target/authoring/cargo"));
        Ran::wait(command.args(["plugin", "build"]).arg(folder).spawn().unwrap())
    }

    #[track_caller]
    pub fn build(&self, folder: &Path) {
        self.try_build(folder).success();
    }

    /// Builds a project made of these folders of the repository, each laid over the one before.
    pub fn build_copy(&self, folders: &[&str]) -> PathBuf {
        let project = self.0.root.join("project");
        folders.iter().for_each(|folder| copy_sources(&repository(folder), &project));
        self.build(&project);
        project
    }
}

fn copy_sources(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in from.read_dir().unwrap().map(Result::unwrap) {
        if entry.path().is_file() {
            fs::copy(entry.path(), to.join(entry.file_name())).unwrap();
        } else if !entry.path().join("CACHEDIR.TAG").exists() {
            copy_sources(&entry.path(), &to.join(entry.file_name()));
        }
    }
}
