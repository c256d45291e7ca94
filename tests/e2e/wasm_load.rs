//! Which files load as components, and the cache of their compiled code.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use serde_json::json;

use crate::harness::{PLUGWARD, PLUGWARD_HOOK, Ran, User, assert_contains, built, start};

/// The probe's component, with one name changed for another of the same length.
fn probe_with(old: &str, new: &str) -> Vec<u8> {
    let mut bytes = fs::read(built("tests/guests/probe").join("plugin.wasm")).unwrap();
    for at in 0..bytes.len() {
        if bytes[at..].starts_with(old.as_bytes()) {
            bytes[at..at + old.len()].copy_from_slice(new.as_bytes());
        }
    }
    bytes
}

const EMPTY_COMPONENT: &[u8] = b"\0asm\x0d\0\x01\0";

/// A section of a module or component, of less than 16 KiB.
fn section(id: u8, content: &[u8]) -> Vec<u8> {
    [&[id, content.len() as u8 | 0x80, (content.len() >> 7) as u8], content].concat()
}

/// A component whose one module has a memory with these flags.
fn with_memory(flags: u8) -> Vec<u8> {
    let module = [&b"\0asm\x01\0\0\0"[..], &section(5, &[1, flags, 1, 1])].concat();
    [EMPTY_COMPONENT, &section(1, &module)].concat()
}

/// Each component holds another and instantiates it twice, so the work doubles with each 20 bytes.
fn compile_bomb() -> Vec<u8> {
    let nest = |inner: Vec<u8>, _| [EMPTY_COMPONENT, &section(4, &inner), &section(5, &[2, 0, 0, 0, 0, 0, 0])].concat();
    (0..40).fold(EMPTY_COMPONENT.to_vec(), nest)
}

fn cache_entries(user: &User) -> Vec<PathBuf> {
    let entries = user.home.join(".cache/plugward/components").read_dir().into_iter().flatten();
    entries.map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn a_file_that_is_no_plugin_gets_one_message_with_its_name_and_the_fix() {
    let user = User::new();
    let folder = user.variant_of(&built("tests/guests/probe"), "bad", json!({}));
    let main = folder.join("plugin.wasm");
    let half = fs::read(&main).unwrap()[..50_000].to_vec();
    for (content, cause, fix) in [
        (Vec::new(), "is not WebAssembly", "plugward plugin build"),
        (b"\x7fELF\x02\x01\x01\0".to_vec(), "is not WebAssembly", "plugward plugin build"),
        (b"\0asm\x01\0\0\0".to_vec(), "is a core Wasm module", "wasm32-wasip2"),
        (half, "is not a valid component", "build it again"),
        (with_memory(0b101), "memory64", "build it again"),
        (with_memory(0b011), "threads", "build it again"),
        (EMPTY_COMPONENT.to_vec(), "plugward:plugin/handlers", "with a plugward SDK"),
        (probe_with("run-skill", "run-skull"), "run-skill", "with a plugward SDK"),
        (probe_with("wasi:random/", "wasi:tandem/"), "wasi:tandem/", "with a plugward SDK"),
        (probe_with("@0.1.0", "@0.9.0"), "version 0.9.0 of the PluginApi, and this plugward has 0.1.0", "rebuild it"),
    ] {
        fs::write(&main, content).unwrap();
        let message = user.fails(&["plugin", "install", folder.to_str().unwrap(), "--approve"]);
        for part in [main.to_str().unwrap(), cause, fix] {
            assert_contains(&message, part);
        }
        assert_eq!(message.lines().count(), 1, "{message}");
        assert_eq!(user.json(&["plugin", "list"]), json!([]));
        assert!(cache_entries(&user).is_empty());
        assert_eq!(user.store().join("packages").read_dir().into_iter().flatten().count(), 0);
    }
}

#[test]
fn a_compile_bomb_is_stopped_at_a_limit_and_installs_nothing() {
    let user = User::new();
    let folder = user.variant_of(&built("tests/guests/probe"), "bomb", json!({}));
    fs::write(folder.join("plugin.wasm"), compile_bomb()).unwrap();
    // The user's lower limits hold too, which spares this test the whole allowance.
    for (limit, cause) in [("-t 3", "2 s of processor time to compile"), ("-d 102400", "100 MiB of memory to compile")]
    {
        let mut limited = user.command("sh");
        limited.args(["-c", &format!("ulimit {limit} && exec \"$0\" plugin install \"$1\""), PLUGWARD]).arg(&folder);
        assert_contains(Ran::wait(limited.spawn().unwrap()).stderr, cause);
        assert_eq!(user.json(&["plugin", "list"]), json!([]));
    }
}

#[test]
fn compiled_code_comes_neither_from_a_package_nor_from_a_plugin() {
    let user = User::new();
    user.install_probe_with("probe", json!({"write": ["~", "~/.cache/plugward"]}), &[]);
    let entry = cache_entries(&user).remove(0);
    let report = user.dispatch(&user.bash(&format!("write {} changed", entry.display())));
    assert_eq!(report["hooks"][0]["refusals"][0]["cause"], "forbidden");

    let folder = user.variant_of(&built("tests/guests/probe"), "native", json!({}));
    fs::copy(entry, folder.join("plugin.wasm")).unwrap();
    assert_contains(user.fails(&["plugin", "install", folder.to_str().unwrap()]), "is not WebAssembly");
}

#[test]
fn a_component_is_compiled_once_for_the_daemon_and_for_commands() {
    let user = User::new();
    user.install_probe_with("probe", json!({}), &[]);
    let inodes = || cache_entries(&user).iter().map(|entry| entry.metadata().unwrap().ino()).collect::<Vec<_>>();
    let installed = inodes();
    assert_eq!(user.dispatch(&user.bash("deny no"))["reason"], "no");
    assert_eq!(user.dispatch_in_process(&user.bash("deny no"))["reason"], "no");
    assert_eq!((installed.len(), inodes()), (1, installed));
}

#[test]
fn a_damaged_outdated_or_missing_cache_entry_is_rebuilt() {
    let user = User::new();
    user.install_probe_with("probe", json!({}), &[]);
    let entry = cache_entries(&user).remove(0);
    let sound = fs::read(&entry).unwrap();
    let mut flipped = sound.clone();
    flipped[sound.len() / 4] ^= 1;
    // Four zeros are the right checksum for nothing, so it is wasmtime that rejects them.
    for content in [Some(flipped), Some(sound[..sound.len() / 2].to_vec()), Some(vec![0; 4]), None] {
        content.map_or_else(|| fs::remove_file(&entry), |content| fs::write(&entry, content)).unwrap();
        assert_eq!(user.dispatch_in_process(&user.bash("deny no"))["reason"], "no");
        assert!(fs::read(&entry).unwrap() == sound);
    }
}

#[test]
fn a_cache_that_cannot_be_written_only_costs_time() {
    let user = User::new();
    user.write("../.cache", "a file, where a folder should be");
    user.install_probe_with("probe", json!({}), &[]);
    assert_eq!(user.dispatch(&user.bash("deny no"))["reason"], "no");
}

#[test]
fn hooks_run_where_address_space_is_limited() {
    let user = User::new();
    user.install_probe_with("probe", json!({}), &[]);
    let mut limited = user.command("sh");
    limited.args(["-c", "ulimit -v 3000000 && exec \"$0\" --json", PLUGWARD_HOOK]);
    assert_eq!(Ran::wait(start(&mut limited, user.bash("deny no").to_string())).json()["reason"], "no");
    assert_eq!(user.json(&["daemon", "status"])["running"], true);
}
