//! Pushing to and installing from a real OCI registry, on loopback and behind a password.

use std::fs;
use std::io::Read;
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Stdio};

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;
use sha2::{Digest, Sha256};
use tar::{EntryType, Header};

use crate::harness::*;

/// The user `tester`, whose password is `open-sesame`: as bcrypt for the registry, and as Docker saves it.
const PASSWORD_FILE: &str = "tester:$2y$04$plugwardtestregistryseZsLW35iK9PcaXjRK5WKTKUefsNmvQbO";
const LOGIN: &str = "dGVzdGVyOm9wZW4tc2VzYW1l";

struct Registry {
    server: Child,
    host: String,
    storage: PathBuf,
}

impl Registry {
    fn start(user: &User) -> Self {
        let host = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let (storage, passwords) = (user.root.join("registry"), user.write(user.root.join("htpasswd"), PASSWORD_FILE));
        let settings = json!({
            "version": "0.1",
            "http": {"addr": host},
            "storage": {"filesystem": {"rootdirectory": storage}},
            "auth": {"htpasswd": {"realm": "test", "path": passwords}},
        });
        let mut command = user.command(repository("target/tools/docker-registry"));
        command.arg("serve").arg(user.write(user.root.join("registry.yml"), settings.to_string()));
        let server = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().expect("scripts/setup fetches it");
        let registry = Self { server, host, storage };
        eventually("the registry listens", || TcpStream::connect(&registry.host).is_ok());
        registry
    }

    fn log_in(&self, user: &User) {
        user.write(user.home.join(".docker/config.json"), json!({"auths": {&self.host: {"auth": LOGIN}}}).to_string());
    }

    /// Publishes any bytes as the plugin `kit`, as a tool other than plugward could.
    fn upload(&self, layer: Vec<u8>) -> String {
        let client = reqwest::blocking::Client::new();
        let send = |request: reqwest::blocking::RequestBuilder| {
            request.header("Authorization", format!("Basic {LOGIN}")).send().unwrap().error_for_status().unwrap()
        };
        let blob = |kind: &str, bytes: Vec<u8>| {
            let (digest, size) = (format!("sha256:{}", hex::encode(Sha256::digest(&bytes))), bytes.len());
            let started = send(client.post(format!("http://{}/v2/kit/blobs/uploads/", self.host)));
            send(
                client.put(format!("{}&digest={digest}", started.headers()["location"].to_str().unwrap())).body(bytes),
            );
            json!({"mediaType": format!("application/vnd.plugward.plugin.{kind}"), "digest": digest, "size": size})
        };
        let manifest = json!({"schemaVersion": 2, "config": blob("config.v1+json", b"{}".into()), "layers": [blob("layer.v1.tar+gzip", layer)]});
        let request = client.put(format!("http://{}/v2/kit/manifests/latest", self.host));
        send(request.header("Content-Type", "application/vnd.oci.image.manifest.v1+json").body(manifest.to_string()));
        manifest["layers"][0]["digest"].as_str().unwrap().trim_start_matches("sha256:").to_owned()
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        _ = self.server.kill();
        _ = self.server.wait();
    }
}

/// A plugin's archive with further entries, each of a type, a path, a link's target and a number of zero bytes.
fn archive(entries: &[(EntryType, &str, &str, u64)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    let mut append = |kind, path: &str, target: &str, size, content: &mut dyn Read| {
        let mut header = Header::new_gnu();
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        header.set_link_name_literal(target).unwrap();
        header.set_entry_type(kind);
        header.set_mode(0o644);
        header.set_size(size);
        header.set_cksum();
        builder.append(&header, content).unwrap();
    };
    append(EntryType::Regular, "plugin.json", "", 14, &mut &br#"{"name":"kit"}"#[..]);
    for &(kind, path, target, size) in entries {
        // A size past the limit is refused by its header, so the rest need not be there.
        append(kind, path, target, size, &mut std::io::repeat(0).take(size.min(1 << 20)));
    }
    builder.into_inner().unwrap().finish().unwrap()
}

#[test]
fn a_pushed_plugin_installs_updates_and_syncs_with_the_users_login() {
    let user = User::new();
    let registry = Registry::start(&user);
    let image = format!("oci://{}/team/speaker:stable", registry.host);
    let write = |version| user.write_speaker("kit".as_ref(), json!({"name": "speaker", "version": version}), version);
    write("1");
    std::os::unix::fs::symlink("say.sh", user.workspace.join("kit/again.sh")).unwrap();
    assert_contains(user.fails(&["plugin", "push", "kit", &image]), "docker login");
    assert_contains(user.fails(&["plugin", "install", &image]), "docker login");

    registry.log_in(&user);
    let pushed = user.json(&["plugin", "push", "kit", &image]);
    assert_eq!(user.json(&["plugin", "install", &image, "--approve"])["digest"], pushed["digest"]);
    user.ok(&["lock"]);
    write("2");
    user.ok(&["plugin", "push", "kit", &image]);
    user.ok(&["plugin", "update", "--approve"]);
    assert_eq!(user.heard(), "2");
    user.ok(&["sync", "--approve"]);
    assert_eq!(user.heard(), "1");
    assert_eq!(user.json(&["plugin", "install", pushed["address"].as_str().unwrap()])["version"], "1");

    user.write("kit/.env", "TOKEN=1");
    assert_contains(user.fails(&["plugin", "push", "kit", &image]), ".env may hold a secret");
}

#[test]
fn a_registry_on_this_machine_is_reached_without_the_proxy_that_would_see_the_login() {
    let proxy = crate::wasm_http::Server::start();
    let user = User::new().with_env("HTTP_PROXY", &format!("http://{}", proxy.host));
    let registry = Registry::start(&user);
    registry.log_in(&user);
    registry.upload(archive(&[]));
    user.ok(&["plugin", "install", &format!("oci://{}/kit", registry.host)]);
    assert_eq!(proxy.connections(), 0);
}

#[test]
fn an_archive_that_escapes_swells_or_was_altered_is_refused() {
    use EntryType::{Fifo, Link, Regular, Symlink};
    let user = User::new();
    let registry = Registry::start(&user);
    registry.log_in(&user);
    let (home, planted) = (user.home.to_str().unwrap(), user.home.join("planted"));
    let cases: [(&[_], &str); 8] = [
        (&[(Regular, "../../../../../planted", "", 1)], "leads outside"),
        (&[(Regular, planted.to_str().unwrap(), "", 1)], "leads outside"),
        (&[(Symlink, "out", home, 0), (Regular, "out/planted", "", 1)], "File exists"),
        (&[(Symlink, "here", ".", 0), (Symlink, "out", "here/..", 0)], "outside the plugin"),
        (&[(Link, "copy", "plugin.json", 0)], "not a file, folder or symbolic link"),
        (&[(Fifo, "pipe", "", 0)], "not a file, folder or symbolic link"),
        (&[(Regular, "plugin.json", "", 1)], "File exists"),
        (&[(Regular, "zeros", "", 10 << 30)], "512 MiB"),
    ];
    let install = || user.fails(&["plugin", "install", &format!("oci://{}/kit", registry.host)]);
    for (entries, cause) in cases {
        registry.upload(archive(entries));
        assert_contains(install(), cause);
    }

    let (genuine, altered) = (archive(&[(Regular, "a", "", 1)]), archive(&[(Regular, "b", "", 1)]));
    let length = genuine.len().max(altered.len());
    let padded = |bytes: Vec<u8>| bytes.into_iter().chain(std::iter::repeat(0)).take(length).collect::<Vec<_>>();
    let digest = registry.upload(padded(genuine));
    let blob = registry.storage.join(format!("docker/registry/v2/blobs/sha256/{}/{digest}/data", &digest[..2]));
    fs::write(blob, padded(altered)).unwrap();
    assert_contains(install(), "digest");
    assert!(!planted.exists());
    assert_eq!([user.stored("packages"), user.stored("staging")], [0, 0]);
}
