//! A running command, with everything that it starts.

use std::fmt;
use std::os::fd::OwnedFd;
use std::sync::LazyLock;
use std::time::Duration;

use plugward_formats::text::printable;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::task::TaskTracker;

use super::{Command, Limits, Output, system};
use crate::{Exceeded, Failure};

/// How long output may trail the exit, as it does through `exec > >(tee log)`. Only a command that
/// leaves a child holding its pipes waits this long.
const TRAILING_OUTPUT: Duration = Duration::from_millis(100);

static LINGERING: LazyLock<TaskTracker> = LazyLock::new(TaskTracker::new);

/// Waits until the children that finished commands left behind have ended, or reached their deadlines.
pub async fn leftovers_gone() {
    LINGERING.close();
    LINGERING.wait().await;
}

/// How long a kill is waited for. Only a file system that hangs makes one take this long.
const TIME_TO_DIE: Duration = Duration::from_secs(5);

/// Tells how the main process ended. It is dropped once every descendant is gone too.
pub(super) type Reporter = watch::Sender<Option<Result<i32, Failure>>>;

/// A running command. Dropping it kills the command and all its descendants.
pub struct Child {
    /// Its input.
    pub stdin: Option<ChildStdin>,
    /// Its output.
    pub stdout: Option<ChildStdout>,
    /// Its errors.
    pub stderr: Option<ChildStderr>,
    handle: system::Handle,
    outcome: watch::Receiver<Option<Result<i32, Failure>>>,
    limits: Limits,
}

impl Child {
    pub(super) fn start(command: Command) -> Result<Self, Failure> {
        let (program, limits) = (command.program.clone(), command.limits);
        let (reporter, outcome) = watch::channel(None);
        let child = system::start(command, reporter).and_then(|(handle, stdin, [stdout, stderr])| {
            let mut child = Self { stdin: None, stdout: None, stderr: None, handle, outcome, limits };
            child.stdin = Some(ChildStdin::from_std(OwnedFd::from(stdin).into())?);
            child.stdout = Some(ChildStdout::from_std(OwnedFd::from(stdout).into())?);
            child.stderr = Some(ChildStderr::from_std(OwnedFd::from(stderr).into())?);
            Ok(child)
        });
        child.map_err(|error| {
            Failure::Unavailable(format!("cannot start {}: {error}", printable(&program.to_string_lossy())))
        })
    }

    /// Waits for the main process to exit, and gives its code. Its descendants may go on.
    pub async fn wait(&mut self) -> Result<i32, Failure> {
        let outcome = self.outcome.wait_for(Option::is_some).await.ok().and_then(|outcome| outcome.clone());
        outcome.unwrap_or_else(|| Err(Failure::Crashed("it was killed".into())))
    }

    /// Kills the command and its descendants, and waits until they are gone.
    pub async fn kill(&mut self) {
        self.handle.kill();
        _ = tokio::time::timeout(TIME_TO_DIE, self.all_gone()).await;
    }

    /// Writes `input`, and collects the output until the main process exits. `on_stdout` sees all of
    /// stdout each time it grows. Children that are left behind may go on until `timeout`.
    pub async fn finish(
        mut self,
        input: &[u8],
        timeout: Duration,
        on_stdout: impl FnMut(&[u8]) + Send,
    ) -> Result<Output, Failure> {
        let started = Instant::now();
        let collected = tokio::time::timeout(timeout, self.collect(input, on_stdout)).await;
        let output = collected.unwrap_or(Err(Failure::TimedOut(timeout)));
        match started.checked_add(timeout) {
            Some(deadline) if output.is_ok() => drop(LINGERING.spawn(self.linger(deadline))),
            _ => self.kill().await,
        }
        output
    }

    async fn collect(&mut self, input: &[u8], on_stdout: impl FnMut(&[u8])) -> Result<Output, Failure> {
        let (mut stdout, mut stderr, limits) = (Vec::new(), Vec::new(), self.limits);
        let check = |printed| limits.check_output(printed, input.len());
        let (stdin, mut stdout_pipe, mut stderr_pipe) = (self.stdin.take(), self.stdout.take(), self.stderr.take());
        let feed = async {
            if let Some(mut stdin) = stdin {
                // A command need not read its input.
                _ = stdin.write_all(input).await;
            }
            std::future::pending().await
        };
        let drain = async {
            tokio::try_join!(
                read_capped(&mut stdout_pipe, &mut stdout, check, on_stdout),
                read_capped(&mut stderr_pipe, &mut stderr, check, |_| {}),
            )
        };
        let exit = async {
            self.wait().await?;
            sleep(TRAILING_OUTPUT).await;
            Ok::<_, Failure>(())
        };
        tokio::select! {
            biased;
            () = feed => {}
            drained = drain => drained.map(drop)?,
            exited = exit => exited?,
        }
        (self.stdout, self.stderr) = (stdout_pipe, stderr_pipe);
        Ok(Output { code: self.wait().await?, stdout, stderr })
    }

    /// Keeps the pipes open and empty, so that a child in the background can still print.
    async fn linger(mut self, deadline: Instant) {
        let (stdout, stderr) = (self.stdout.take(), self.stderr.take());
        _ = timeout_at(deadline, async { tokio::join!(discard(stdout), discard(stderr), self.all_gone()) }).await;
    }

    async fn all_gone(&mut self) {
        while self.outcome.changed().await.is_ok() {}
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.handle.kill();
    }
}

impl fmt::Debug for Child {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Child").field("outcome", &*self.outcome.borrow()).finish_non_exhaustive()
    }
}

async fn read_capped(
    pipe: &mut Option<impl AsyncRead + Unpin>,
    bytes: &mut Vec<u8>,
    check: impl Fn(usize) -> Result<(), Exceeded>,
    mut on_growth: impl FnMut(&[u8]),
) -> Result<(), Failure> {
    let Some(pipe) = pipe else { return Ok(()) };
    bytes.reserve(4096);
    while pipe.read_buf(bytes).await.is_ok_and(|count| count > 0) {
        check(bytes.len()).map_err(|exceeded| Failure::Crashed(exceeded.to_string()))?;
        on_growth(bytes);
    }
    Ok(())
}

async fn discard(pipe: Option<impl AsyncRead + Unpin>) {
    if let Some(mut pipe) = pipe {
        _ = tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await;
    }
}
