//! End-to-end tests, through the real binaries and real components.

mod harness;

mod activation;
mod daemon;
mod discovery;
mod dispatch;
mod install;
mod review;
