//! A built and activated component, called in the sandbox as an embedder would call it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use plugward_runtime::formats::hook::{Answer, Event};
use plugward_runtime::formats::options::Options;
use plugward_runtime::formats::permission::{Kind, Permission};
use plugward_runtime::sandbox::grant::{Grant, Places, Rights};
use plugward_runtime::sandbox::wasm::{Allocation, Call, Component, Engine, Finished, Registration};
use plugward_runtime::sandbox::{Confinement, Environment};
use serde_json::{Value, json};

use crate::author::Author;
use crate::harness::User;
use crate::server;
use crate::services::Embedder;

pub struct Guest {
    pub user: User,
    pub package: PathBuf,
    pub data: PathBuf,
    /// Of a granted server, which says back what it was sent.
    pub port: u16,
    pub component: Component,
    pub embedder: Arc<Embedder>,
    pub registration: Option<Registration>,
}

impl Guest {
    /// Builds `tests/languages/guests/<name>`.
    pub async fn build(name: &str) -> Self {
        let author = Author::new();
        let package = author.build_copy(&["tests/languages/guests/common", &format!("tests/languages/guests/{name}")]);
        let (data, user) = (author.0.root.join("data"), author.0);
        std::fs::create_dir(&data).unwrap();
        let engine = Engine::new(user.root.join("cache"), Allocation::OnDemand).unwrap();
        let component = engine.load(&package.join("plugin.wasm"), "00").unwrap();
        let port = server::serve(|request| {
            let seen = [&request.line, &request.headers["x-probe"], &request.headers["content-type"]];
            (format!("201 Created\r\nx-seen: {}", seen.map(String::as_str).join(" ")), request.body + " é")
        });
        let mut guest = Self { user, package, data, port, component, embedder: Arc::default(), registration: None };
        guest.registration = Some(guest.component.activate(guest.call()).await.result.unwrap());
        guest
    }

    pub fn registration(&self) -> &Registration {
        self.registration.as_ref().unwrap()
    }

    pub fn call(&self) -> Call {
        let server = format!("localhost:{}", self.port);
        let granted = [
            (Kind::Read, "${workspace}"),
            (Kind::Env, "GRANTED"),
            (Kind::Env, "UNSET"),
            (Kind::Net, &server),
            (Kind::Power, "subagents"),
            (Kind::Power, "sessions"),
        ];
        let right =
            |(kind, target)| Permission::new(kind, target).unwrap().resolve(&Options::default()).unwrap().unwrap();
        let (package, data) = (self.package.clone(), Some(self.data.clone()));
        let rights = Rights { package, data, approved: granted.map(right).into(), ..Rights::default() };
        let (workspace, home) = (Some(self.user.workspace.clone()), Some(self.user.home.clone()));
        let grant = Grant { rights: rights.into(), places: Places { workspace, home, ..Places::default() }.into() };
        let caller = Environment::from_iter([("GRANTED", "yes"), ("WITHHELD", "no")]);
        let options = serde_json::from_value(json!({"word": "hé\"y", "count": 3, "tags": ["a", "b"]})).unwrap();
        Call {
            confinement: Confinement::new(grant, caller, Environment::default()),
            options: Arc::new(options),
            services: self.embedder.clone(),
            timeout: Duration::from_secs(60),
            deadline: Instant::now() + Duration::from_secs(60),
        }
    }

    /// Calls the hook that is registered for `hook`.
    pub async fn hook(&self, hook: &str, event: Value) -> Answer {
        let Registration { hooks, shared, .. } = self.registration();
        let index = hooks.iter().position(|registered| registered.event == hook).unwrap();
        let event = Arc::new(Event::parse(event.to_string()).unwrap());
        self.component.handle_hook(self.call(), index as u32, shared, &event).await.result.unwrap()
    }

    pub async fn skill(&self, name: &str, arguments: &str) -> Finished<String> {
        let Registration { skills, shared, .. } = self.registration();
        let index = skills.iter().position(|skill| skill.name == name).unwrap();
        self.component.run_skill(self.call(), index as u32, shared, arguments).await
    }

    /// What the skill `probe` returns, or `error: ` and why it did not.
    pub async fn probe(&self, arguments: &str) -> String {
        self.skill("probe", arguments).await.result.unwrap_or_else(|failure| format!("error: {failure}"))
    }

    /// What the services were asked since this was last called.
    pub fn take_asked(&self) -> Vec<String> {
        std::mem::take(&mut self.embedder.asked.lock().unwrap())
    }
}
