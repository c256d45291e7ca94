//! Verbs that touch files. In a path, `$data`, `$home`, `$package` and `$workspace` are replaced.

use std::fs::{self, File};
use std::io::Write;
use std::time::{Duration, SystemTime};

use plugward_sdk::Result;
use wasip2::filesystem::preopens::get_directories;
use wasip2::filesystem::types::{Descriptor, DescriptorFlags, NewTimestamp, OpenFlags, PathFlags};

use crate::{Outcome, done, pair};

pub fn run(verb: &str, argument: &str) -> Outcome {
    let argument = expand(argument);
    let (path, rest) = pair(&argument);
    let (now, follow) = (NewTimestamp::Now, PathFlags::SYMLINK_FOLLOW);
    Ok(Some(match verb {
        "read" => fs::read_to_string(path)?,
        "stat" => fs::metadata(path)?.len().to_string(),
        "readlink" => fs::read_link(path)?.display().to_string(),
        "list" => list(path)?,
        "await" => done(wait_for(path)?),
        "write" => done(fs::write(path, rest)?),
        "append" => done(File::options().append(true).create(true).open(path)?.write_all(rest.as_bytes())?),
        "create" => done(File::create_new(path)?),
        "resize" => done(File::options().write(true).open(path)?.set_len(rest.parse()?)?),
        "sync" => done(File::open(path)?.sync_all()?),
        "mkdir" => done(fs::create_dir_all(path)?),
        "remove" => done(fs::remove_file(path)?),
        "rmdir" => done(fs::remove_dir(path)?),
        "remove-tree" => done(fs::remove_dir_all(path)?),
        "rename" => done(fs::rename(path, rest)?),
        "link" => done(fs::hard_link(path, rest)?),
        "symlink" => done(root().symlink_at(path, relative(rest))?),
        "touch" => done(root().set_times_at(follow, relative(path), now, now)?),
        // These change a file through a descriptor that was opened only for reading.
        "truncate-on-open" => done(open_to_read(path, OpenFlags::TRUNCATE)?),
        "write-opened" => done(open_to_read(path, OpenFlags::empty())?.write(b"changed", 0)?),
        "append-opened" => done(open_to_read(path, OpenFlags::empty())?.append_via_stream()?),
        "resize-opened" => done(File::open(path)?.set_len(0)?),
        "touch-opened" => done(File::open(path)?.set_modified(SystemTime::UNIX_EPOCH)?),
        _ => return Ok(None),
    }))
}

pub fn expand(text: &str) -> String {
    let places = plugward_sdk::locations();
    [
        ("$data", places.data),
        ("$home", places.home),
        ("$package", Some(places.package)),
        ("$workspace", places.workspace),
    ]
    .into_iter()
    .fold(text.into(), |text, (name, path)| text.replace(name, path.as_deref().unwrap_or(name)))
}

fn list(path: &str) -> Result<String> {
    let names = fs::read_dir(path)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<Result<Vec<_>>>()?;
    names.sort();
    Ok(names.join(" "))
}

fn wait_for(path: &str) -> Result<()> {
    while !fs::exists(path)? {
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(())
}

fn root() -> Descriptor {
    get_directories().remove(0).0
}

fn relative(path: &str) -> &str {
    path.trim_start_matches('/')
}

fn open_to_read(path: &str, how: OpenFlags) -> Result<Descriptor> {
    Ok(root().open_at(PathFlags::SYMLINK_FOLLOW, relative(path), how, DescriptorFlags::READ)?)
}
