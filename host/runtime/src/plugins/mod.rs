//! Installing, reviewing and managing plugins, and loading one to run.

mod bound;
mod changes;
pub(crate) mod discovery;
mod entrypoint;
mod inspection;
mod install;
mod manage;
mod needs;
mod review;
mod standalone;
mod suggestions;
mod switches;
mod variables;

use std::collections::BTreeSet;
use std::fmt::Display;
use std::sync::Arc;

use anyhow::{Error, Result, anyhow};
use plugward_formats::mcp::Server;
use plugward_formats::options::{self, Options};
use plugward_formats::package::Package;
use plugward_formats::permission::{Kind, Permission, Request};
use plugward_sandbox::grant::{Refusal, Rights};
use plugward_sandbox::{Environment, Failure};

pub use changes::{Changes, Difference};
pub(crate) use entrypoint::{Activated, Entrypoint, Entrypoints};
pub use inspection::{Inspection, OptionStatus, PartStatus, PermissionStatus, Status, Summary};
pub(crate) use install::Candidate;
pub use review::Approval;
pub(crate) use standalone::Scope;
pub(crate) use variables::PATH_VARIABLES;

use crate::policy::{Action, Identity, as_imposed};
use crate::session::Visible;
use crate::snapshot::Snapshot;
pub use crate::store::PartState;
use crate::store::{Record, Version};
use crate::{Runtime, Source};

/// The id of the part that is a plugin's component.
pub(crate) const MAIN: &str = "main";

/// One version of an enabled plugin, with all that running it needs.
#[derive(Clone)]
pub(crate) struct Plugin {
    /// The key of its record, data and state.
    pub id: String,
    /// Its parts that are switched off have the state [`PartState::Off`], and so are not approved.
    pub version: Version,
    pub switched_off: BTreeSet<String>,
    /// Where to get it again. An implicit plugin has no package in the store, and so none.
    pub source: Option<Source>,
    pub package: Package,
    pub options: Arc<Options>,
    /// The permissions that `rights` is made from.
    pub held: Vec<Permission>,
    pub rights: Arc<Rights>,
    /// Whether the administrator requires it, so that its user can switch nothing off.
    pub is_imposed: bool,
    /// What plugward puts in its environment.
    pub variables: Environment,
    /// Its component, if it has one and that is approved.
    pub main: Option<Main>,
}

#[derive(Clone)]
pub(crate) struct Main {
    pub entrypoint: Arc<Entrypoint>,
    /// The hooks that it was seen to register, which say what is lost if it fails to activate.
    pub declared: Arc<[crate::hooks::Trigger]>,
    /// Whether it registered those under today's options, so that other events need not activate it.
    pub declared_are_current: bool,
}

impl Plugin {
    pub fn load(runtime: &Runtime, snapshot: &Snapshot, visible: &Visible, version: &Version) -> Result<Self> {
        let (policy, identity) = (&snapshot.policy, Identity::of(&visible.record, version));
        let package = runtime.package(&visible.record, version)?;
        let is_imposed = policy.imposes(identity);
        let is_managed = is_imposed && identity.is_managed();
        let imposed = is_imposed.then(|| as_imposed(visible, version, &package));
        let (visible, version) = imposed.as_ref().map_or((visible, version), |it| (it, &it.record.current));
        let record = &visible.record;
        let mut switched_off = switches::switched_off(record, &package, version);
        let forbidden = package.mcp_servers.iter().filter(|server| !policy.permits(Action::UseServer(server)));
        switched_off.extend(forbidden.map(Server::part_id));
        let version = &switches::apply(&switched_off, version);
        let options = Arc::new(runtime.options(&package, record)?);
        let data = runtime.0.store.data_folder(record);
        // On a read-only store a guard must still run, if without its data.
        _ = plugward_formats::dirs::create_private(&data);
        let held = held_permissions(snapshot, visible, version);
        let rights = Rights {
            // An option that makes a permission malformed grants nothing.
            approved: held.iter().filter_map(|permission| permission.resolve(&options).ok()?).collect(),
            package: package.root.clone(),
            data: Some(data),
            lent: Vec::new(),
            credentials: runtime.credentials(&package, record)?,
            ceiling: if is_managed { Arc::default() } else { policy.ceiling().clone() },
        };
        let main = package.main.is_some() && version.approves(MAIN);
        let main = main.then(|| {
            let entrypoint = runtime.0.entrypoints.get(&package, version.digest, &options);
            let registered = version.registered.as_ref();
            Main {
                declared: registered
                    .iter()
                    .flat_map(|it| &it.hooks)
                    .filter_map(|hook| hook.clone().try_into().ok())
                    .collect(),
                declared_are_current: registered.is_some_and(|it| it.options == entrypoint.options_digest()),
                entrypoint,
            }
        });
        let variables = option_variables(&package, &options);
        Ok(Self {
            id: record.id(),
            version: version.clone(),
            source: record.standalone.is_none().then(|| record.source.clone()),
            switched_off,
            held,
            is_imposed,
            rights: Arc::new(rights),
            package,
            options,
            variables,
            main,
        })
    }

    pub fn name(&self) -> &str {
        &self.package.name
    }

    /// Whether it stands for the administrator's own hooks.
    pub fn is_managed(&self) -> bool {
        self.is_imposed && self.name() == Scope::Managed.plugin_name()
    }

    /// Whether the user has switched off a part, such as `skill:deploy` or the component's hook `main:2`.
    pub fn is_off(&self, id: &str) -> bool {
        self.switched_off.contains(id)
    }

    /// Fails if its package is no longer what was approved. Call it before running a file from there.
    pub fn check_unchanged(&self, runtime: &Runtime) -> Result<(), Failure> {
        let Some(source) = &self.source else { return Ok(()) };
        runtime
            .0
            .store
            .verify(&self.version.digest)
            .map_err(|error| Failure::Unavailable(damaged(error, source).to_string()))
    }

    /// What it was refused, and how the user can allow that.
    pub fn explain(&self, refusal: &Refusal) -> String {
        let remedy = refusal.remedy(self.name()).map(|command| format!("; to allow it, run: {command}"));
        format!("{}: {refusal}{}", self.name(), remedy.unwrap_or_default())
    }
}

impl Runtime {
    /// Reads a version's package from the store.
    pub(crate) fn package(&self, record: &Record, version: &Version) -> Result<Package> {
        if let Some(package) = &record.standalone {
            return Ok(Package::clone(package));
        }
        let store = &self.0.store;
        // What runs from Markdown is checked when it is used, so that listing skills stays cheap.
        if version.parts.keys().any(|id| is_hook(id) || id.starts_with("mcp:")) {
            store.verify(&version.digest).map_err(|error| damaged(error, &record.source))?;
        }
        Package::read_as(&store.package_folder(&version.digest), &record.name)
            .map_err(|error| damaged(error, &record.source))
    }

    /// The value of each option that has one, secrets included.
    fn options(&self, package: &Package, record: &Record) -> Result<Options> {
        let mut options = options_in_force(package, record);
        // An update that stops calling an option sensitive must not put the secret in the environment.
        let is_sensitive =
            |key: &str| package.options.get(key).is_some_and(|spec| spec.sensitive && spec.send_to.is_none());
        for (key, vault) in record.secrets.iter().filter(|(key, _)| is_sensitive(key)) {
            options.0.extend(self.0.store.secret(record, key, *vault).read()?.map(|value| (key.clone(), value)));
        }
        // Of a secret that is bound to a host, a plugin learns only that it is set.
        options.0.extend(bound::stored(package, record).iter().map(|secret| (secret.key.into(), true.into())));
        Ok(options)
    }
}

/// Whether a part hears events from the start of a session, and so may be a guard.
pub(crate) fn is_hook(part: &str) -> bool {
    part == MAIN || part.starts_with("hook:")
}

fn damaged(cause: impl Display, source: &Source) -> Error {
    anyhow!("its package in the store is damaged ({cause}); install it again from {source}")
}

/// What the package asks for.
pub(crate) fn requests(package: &Package) -> Vec<Request> {
    let mut requests = match &package.permissions {
        Some(declared) => declared.clone(),
        None if package.parts().is_empty() => Vec::new(),
        None => package.main.iter().map(|_| request(Kind::Event, "*")).chain(default_requests()).collect(),
    };
    // A remote server's URL is its request, but the user's own settings need ask for nothing.
    let hosts = package.mcp_servers.iter().filter(|_| package.name != Scope::User.plugin_name());
    for host in hosts.filter_map(Server::request) {
        if requests.iter().all(|known| known.permission != host.permission) {
            requests.push(host);
        }
    }
    requests
}

/// Code that declares nothing gets to see the work that it is asked about.
fn default_requests() -> Vec<Request> {
    vec![request(Kind::Read, "${workspace}"), request(Kind::Read, "${transcript}")]
}

fn request(kind: Kind, target: &str) -> Request {
    Permission::new(kind, target).expect("the defaults are well formed").into()
}

/// What was approved, what the user granted unasked, and the variables that their settings list.
fn held_permissions(snapshot: &Snapshot, visible: &Visible, version: &Version) -> Vec<Permission> {
    // A grant can weaken a guard too: one of `BASH_ENV` runs the user's code in it.
    if snapshot.policy.imposes(Identity::of(&visible.record, version)) {
        return version.approved.iter().cloned().collect();
    }
    // The settings go by name alone, and a repository can give its plugin any name.
    let listed = snapshot.settings.plugin_hook_env.get(&visible.record.name).filter(|_| !visible.is_from_project);
    let listed = listed.into_iter().flatten().filter_map(|name| Permission::new(Kind::Env, name).ok());
    version.approved.union(&visible.record.grants).cloned().chain(listed).collect()
}

/// The user's value, or else the default, of each option that the package declares. Secrets are not read.
fn options_in_force(package: &Package, record: &Record) -> Options {
    let value = |key| record.options.0.get(key).or(package.options[key].default.as_ref());
    package.options.keys().filter_map(|key| Some((key.clone(), value(key)?.clone()))).collect()
}

/// The key and value of each sensitive option that the plugin can read.
pub(crate) fn secrets_of<'a>(package: &'a Package, options: &'a Options) -> impl Iterator<Item = (&'a str, String)> {
    let sensitive = package.options.iter().filter(|(_, spec)| spec.sensitive);
    sensitive.filter_map(|(key, _)| Some((&**key, options.text(key)?)))
}

fn option_variables(package: &Package, options: &Options) -> Environment {
    let public = package.options.iter().filter(|(_, spec)| !spec.sensitive);
    public.filter_map(|(key, _)| Some((options::variable_name(key), options.text(key)?))).collect()
}
