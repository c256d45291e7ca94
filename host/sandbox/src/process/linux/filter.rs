//! Compiles the table of [`calls`] to a seccomp filter. The crates for this cannot notify a supervisor.

use std::collections::BTreeMap;
use std::mem::offset_of;
use std::sync::LazyLock;

use libc::{BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_LD, BPF_RET, seccomp_data, sock_filter};

use super::calls;

/// `AUDIT_ARCH_*`. The same kernel may speak a 32-bit dialect too, with other numbers.
const ARCHITECTURE: u32 = if cfg!(target_arch = "x86_64") { 0xc000_003e } else { 0xc000_00b7 };

/// What becomes of a system call.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Rule {
    Allow,
    /// The supervisor answers it.
    Ask,
    /// It does nothing, and fails with this error or, for 0, succeeds.
    Return(i32),
    /// It depends on whether the masked lower half of an argument is one of some values.
    If { arg: usize, mask: i32, is: &'static [i32], then: &'static Rule, otherwise: &'static Rule },
}

/// Programs take this to mean an older kernel, and fall back.
const UNKNOWN: Rule = Rule::Return(libc::ENOSYS);

pub fn program() -> &'static [sock_filter] {
    static PROGRAM: LazyLock<Vec<sock_filter>> = LazyLock::new(|| {
        let mut runs = BTreeMap::from([(0, UNKNOWN)]);
        for (number, rule) in calls::rules() {
            runs.insert(number as u32, rule);
            runs.entry(number as u32 + 1).or_insert(UNKNOWN);
        }
        let mut runs = Vec::from_iter(runs);
        runs.dedup_by_key(|(_, rule)| *rule);
        let start = [
            load(offset_of!(seccomp_data, arch)),
            jump_if(BPF_JEQ, ARCHITECTURE, 1),
            statement(BPF_RET, libc::SECCOMP_RET_KILL_PROCESS),
            load(offset_of!(seccomp_data, nr)),
        ];
        [&start[..], &search(&runs)].concat()
    });
    &PROGRAM
}

/// A binary search among runs of numbers that share a rule. The kernel tries the filter on every
/// number when it is installed, so a long chain of tests would slow each start.
fn search(runs: &[(u32, Rule)]) -> Vec<sock_filter> {
    if let [(_, rule)] = runs {
        return decide(rule);
    }
    let (low, high) = runs.split_at(runs.len() / 2);
    let below = search(low);
    [vec![jump_if(BPF_JGE, high[0].0, below.len())], below, search(high)].concat()
}

fn decide(rule: &Rule) -> Vec<sock_filter> {
    let verdict = |action| vec![statement(BPF_RET, action)];
    match *rule {
        Rule::Allow => verdict(libc::SECCOMP_RET_ALLOW),
        Rule::Ask => verdict(libc::SECCOMP_RET_USER_NOTIF),
        Rule::Return(error) => verdict(libc::SECCOMP_RET_ERRNO | error as u32),
        Rule::If { arg, mask, is, then, otherwise } => {
            let otherwise = decide(otherwise);
            let mut code = vec![load(offset_of!(seccomp_data, args) + 8 * arg), statement(BPF_ALU | BPF_AND, mask as u32)];
            for (tests_left, &value) in is.iter().enumerate().rev() {
                code.push(jump_if(BPF_JEQ, value as u32, tests_left + otherwise.len()));
            }
            [code, otherwise, decide(then)].concat()
        }
    }
}

fn load(offset: usize) -> sock_filter {
    statement(BPF_LD | BPF_ABS, offset as u32)
}

fn jump_if(test: u32, value: u32, skipped: usize) -> sock_filter {
    let jt = skipped.try_into().expect("half of the fixed table fits in one jump");
    sock_filter { jt, ..statement(BPF_JMP | test, value) }
}

fn statement(code: u32, k: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k }
}
