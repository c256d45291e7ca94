//! A real confined run, which shows what a container's or a kernel's settings leave working.

use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use super::{Command, Support, support};
use crate::grant::{Grant, Places, Rights};
use crate::{Confinement, Environment, Failure};

/// It starts a program, enters a stand-in, and tries a file that it must not get.
const SCRIPT: &str = "mkdir ~/private && cd ~/private && ! read line <~/secret";

/// As [`support`], but it also runs a command in a throwaway home and sees it refused a file.
pub async fn try_out() -> Result<Support, Failure> {
    let support = support()?;
    let no_home = |error| Failure::Unavailable(format!("cannot make a temporary folder: {error}"));
    let home = tempfile::tempdir().map_err(no_home)?;
    let confinement = furnish(&home).map_err(no_home)?;
    let output = Command::new("sh", ["-c", SCRIPT], "/", confinement.clone()).run(b"", Duration::from_secs(10)).await?;
    if output.code == 0 && confinement.take_refusals().iter().any(|refusal| refusal.target.ends_with("/secret")) {
        return Ok(support);
    }
    let said = String::from_utf8_lossy(&output.stderr);
    Err(Failure::Unavailable(format!("a trial run failed; is tracing one's own children forbidden? {}", said.trim())))
}

fn furnish(home: &tempfile::TempDir) -> io::Result<Confinement> {
    let home = home.path().canonicalize()?;
    fs::write(home.join("secret"), "secret\n")?;
    fs::create_dir(home.join("data"))?;
    let rights = Rights { package: home.join("package"), data: Some(home.join("data")), ..Rights::default() };
    let variables = [("HOME", home.to_string_lossy())].into_iter().collect();
    let places = Places { home: Some(home), ..Places::default() };
    Ok(Confinement::new(
        Grant { rights: Arc::new(rights), places: Arc::new(places) },
        variables,
        Environment::default(),
    ))
}
