//! `plugward hook run`, but fast: it hands the event to a daemon, which it starts if need be.
//!
//! An agent runs this before every tool call, so it links nothing that takes time to load.

#![cfg_attr(all(target_env = "gnu", not(test)), no_main)]

use std::env;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, Command, Stdio};
use std::time::Duration;

use plugward_formats::daemon::{self, Reply, Request};
use plugward_formats::dirs::{self, Dirs};
use plugward_formats::hook::{Client, read_event_bytes};

/// How long a daemon may miss its heartbeats before it counts as dead.
const SILENCE_LIMIT: Duration = Duration::from_secs(4);

/// The way to the system keyring, which the daemon needs beside the variables that locate the store.
const KEYRING_VARIABLES: &[&str] = &["DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"];

enum Unanswered {
    /// No daemon took the event.
    NotTaken,
    /// A daemon took it, so some hooks may have run.
    Lost,
}

/// Loading libgcc, and Rust's set-up for reporting a stack overflow, took a fifth of this program's time.
#[cfg(all(target_env = "gnu", not(test)))]
#[expect(unsafe_code, reason = "no safe API replaces the entry point")]
mod quick_start {
    // The same unwinder, linked in.
    #[link(name = "gcc_eh", kind = "static", modifiers = "-bundle")]
    unsafe extern "C" {}

    /// With glibc, the standard library finds the arguments without Rust's own entry point.
    #[unsafe(export_name = "main")]
    extern "C" fn start() -> libc::c_int {
        // SAFETY: ignoring a signal runs no code. Rust does this too, so that a closed pipe is an error.
        unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
        super::main()
    }
}

fn main() -> ! {
    let reply = run().unwrap_or_else(|error| Reply::failure(format!("cannot answer this event: {error}")));
    reply.print();
    process::exit(reply.code.into())
}

fn run() -> io::Result<Reply> {
    let plugward = env::current_exe()?.with_file_name("plugward");
    let arguments: Vec<String> =
        env::args_os().skip(1).map(|argument| argument.to_string_lossy().into_owned()).collect();
    let in_process = || {
        let mut command = Command::new(&plugward);
        command.args(["hook", "run"]).args(&arguments);
        command
    };
    // Help, and what is wrong with a flag, are the full command's to say.
    let Some((client, json)) = parse(&arguments) else { return Err(cannot_run(&plugward, in_process().exec())) };

    let (event, cwd) = (read_event_bytes()?, env::current_dir().unwrap_or_else(|_| "/".into()));
    let request = Request { client, json, cwd: &cwd.to_string_lossy(), environment: &environment(), event: &event };
    match ask_daemon(&plugward, &request) {
        Ok(reply) => Ok(reply),
        // Its hooks may have had their effects, and no action waits on the answer.
        Err(Unanswered::Lost) if client.parse_event(&event).is_ok_and(|event| !event.is_gating()) => {
            Ok(Reply { code: 1, ..Reply::failure("the daemon stopped during this event, which is not repeated") })
        }
        Err(_) => feed(in_process().current_dir(cwd), &event).map_err(|error| cannot_run(&plugward, error)),
    }
}

fn parse(arguments: &[String]) -> Option<(Client, bool)> {
    let (mut client, mut json) = (Client::default(), false);
    let mut arguments = arguments.iter();
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--json" => json = true,
            "--client" => client = arguments.next()?.parse().ok()?,
            other => client = other.strip_prefix("--client=")?.parse().ok()?,
        }
    }
    Some((client, json))
}

fn environment() -> String {
    let mut block = String::with_capacity(4 << 10);
    for (name, value) in env::vars_os() {
        if let (Some(name), Some(value)) = (name.to_str(), value.to_str()) {
            block.extend([name, "=", value, "\0"]);
        }
    }
    block
}

fn ask_daemon(plugward: &Path, request: &Request<'_>) -> Result<Reply, Unanswered> {
    let send = || {
        let mut stream = connect(plugward)?;
        stream.set_read_timeout(Some(SILENCE_LIMIT))?;
        stream.set_write_timeout(Some(SILENCE_LIMIT))?;
        stream.write_all(&request.encode()).map(|()| stream)
    };
    let mut stream = send().map_err(|_| Unanswered::NotTaken)?;
    let (mut received, mut buffer) = (Vec::new(), [0; 16 << 10]);
    loop {
        match stream.read(&mut buffer) {
            Ok(0) => return Err(Unanswered::Lost),
            Ok(length) => received.extend_from_slice(&buffer[..length]),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            // A socket is reset when it is closed with the request still unread.
            Err(error) if error.kind() == ErrorKind::ConnectionReset => return Err(Unanswered::NotTaken),
            Err(_) => return Err(Unanswered::Lost),
        }
        if let Some(reply) = Reply::decode(&received) {
            return Ok(reply);
        }
    }
}

/// Works from inside the socket's folder, as a socket's whole path may not pass about a hundred bytes.
fn connect(plugward: &Path) -> io::Result<UnixStream> {
    let dirs = Dirs::from_env().map_err(io::Error::other)?;
    let (folder, socket) = (dirs.run(), daemon::socket_name(&dirs, plugward)?);
    if let Ok(stream) = env::set_current_dir(&folder).and_then(|()| UnixStream::connect(&socket)) {
        return Ok(stream);
    }
    dirs::create_private(&folder)?;
    env::set_current_dir(&folder)?;
    let turn = File::create("start.lock")?;
    turn.lock()?;
    UnixStream::connect(&socket).or_else(|_| {
        start_daemon(plugward, &dirs, &socket)?;
        UnixStream::connect(&socket)
    })
}

/// Binds the socket here and hands it over, so that events queue while the daemon starts.
fn start_daemon(plugward: &Path, dirs: &Dirs, socket: &str) -> io::Result<()> {
    _ = fs::remove_file(socket);
    let listener = OwnedFd::from(UnixListener::bind(socket)?);
    let kept = dirs::VARIABLES
        .iter()
        .chain(KEYRING_VARIABLES)
        .filter_map(|name| Some((*name, PathBuf::from(env::var_os(name)?))));
    // It may have been relative to the folder that this process has now left.
    let kept = kept.map(|(name, value)| {
        if name == "PLUGWARD_HOME" && value != Path::new("") { (name, dirs.store.clone()) } else { (name, value) }
    });
    let mut daemon = Command::new(plugward);
    daemon.args(["daemon", "run"]).env_clear().envs(kept).current_dir("/");
    daemon.stdin(listener).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(drop)
}

/// Runs the full command on the event. If it crashes, the action must not go ahead unjudged.
fn feed(command: &mut Command, event: &[u8]) -> io::Result<Reply> {
    let mut child = command.stdin(Stdio::piped()).spawn()?;
    // If it stops reading, its status says why.
    _ = child.stdin.take().map(|mut stdin| stdin.write_all(event));
    let status = child.wait()?;
    match status.code() {
        Some(code @ (0 | 2)) => Ok(Reply { code: code as u8, ..Reply::default() }),
        _ => Err(io::Error::other(format!("it ended with {status}"))),
    }
}

fn cannot_run(plugward: &Path, error: io::Error) -> io::Error {
    io::Error::other(format!("{}: {error}; install plugward beside plugward-hook", plugward.display()))
}
