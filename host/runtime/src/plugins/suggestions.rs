//! What a look at a plugin's scripts may offer the user, and the variables that it shows them to read.

use std::collections::BTreeSet;
use std::path::PathBuf;

use plugward_formats::options::Options;
use plugward_formats::package::Package;
use plugward_formats::permission::{Kind, Request, Right};
use plugward_formats::suggest::suggest;
use plugward_sandbox::grant::{Access, Cause, Grant, is_protected_path};

/// What a plugin that declares nothing seems to need. Protected paths and variables are never offered.
pub(super) fn suggestions(package: &Package) -> Vec<Request> {
    if package.permissions.is_some() {
        return Vec::new();
    }
    let may_offer = |request: &Request| match request.permission.resolve(&Options::default()) {
        Ok(Some(Right::Read(path))) => !is_protected_path(&path.below, Access::Read),
        Ok(Some(Right::Write(path))) => !is_protected_path(&path.below, Access::Graft),
        Ok(Some(Right::Env(name))) => needs_a_grant(&name),
        Ok(Some(_)) => true,
        Ok(None) | Err(_) => false,
    };
    suggest(package).into_iter().filter(may_offer).collect()
}

/// The variables that its commands seem to read.
pub(super) fn variables_read(package: &Package) -> BTreeSet<String> {
    let variables = suggest(package).into_iter().filter(|request| request.permission.kind() == Kind::Env);
    variables.map(|it| it.permission.target().to_owned()).collect()
}

/// Some variables go to every plugin, and some to none.
fn needs_a_grant(variable: &str) -> bool {
    Grant::package_only(PathBuf::new()).check_env(variable).is_err_and(|refusal| refusal.cause == Cause::NotGranted)
}
