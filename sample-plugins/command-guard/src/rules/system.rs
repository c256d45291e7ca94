//! Disks, accounts and the running machine.

use shell_trace::{Arguments, Invocation, unknown};

use super::Finding;

/// Files without which nobody can log in, or the machine cannot start.
pub const SYSTEM_FILES: &[&str] = &["/etc/fstab", "/etc/group", "/etc/passwd", "/etc/shadow", "/etc/sudoers"];

/// How the names of block devices start, after `/dev/`.
const DISKS: &[&str] = &["sd", "hd", "vd", "xvd", "nvme", "mmcblk", "md", "dm-", "mapper/", "disk", "rdisk"];

pub fn write(path: &str, append: bool) -> Option<Finding> {
    let is_disk = path.strip_prefix("/dev/").is_some_and(|name| DISKS.iter().any(|disk| name.starts_with(disk)));
    let is_vital = is_disk || !append && SYSTEM_FILES.contains(&path);
    is_vital.then(|| Finding::Deny(format!("overwrites {}", unknown::display(path))))
}

pub fn program(run: Invocation) -> Option<Finding> {
    let arguments = || Arguments::parse(run.args, "");
    let overwrite = |target: &str| write(&run.resolve(target), false);
    let overwrite_operands = || arguments().operands.into_iter().find_map(overwrite);
    let mentions = |words: &[&str]| run.args.iter().any(|arg| words.contains(&arg.as_str()));
    let ask = |applies: bool, doubt: &str| applies.then(|| Finding::Ask(doubt.into()));
    match run.program.split('.').next()? {
        "dd" => run.args.iter().filter_map(|arg| arg.strip_prefix("of=")).find_map(overwrite),
        "cp" | "mv" | "install" => overwrite(arguments().operands.last()?),
        "mkfs" | "mke2fs" | "mkswap" | "newfs" | "blkdiscard" | "shred" | "truncate" | "pvcreate" => {
            overwrite_operands()
        }
        "wipefs" if arguments().has("a all o offset") => overwrite_operands(),
        "sgdisk" if arguments().has("Z z o d zap zap-all clear delete") => overwrite_operands(),
        "fdisk" | "sfdisk" | "gdisk" if !arguments().has("l d list dump") => overwrite_operands(),
        "parted" if mentions(&["mklabel", "mktable", "rm"]) => overwrite_operands(),
        "cryptsetup" if mentions(&["luksFormat", "luksErase", "erase"]) => overwrite_operands(),
        "nvme" if mentions(&["format", "sanitize"]) => overwrite_operands(),
        "diskutil" if mentions(&["eraseDisk", "eraseVolume", "zeroDisk", "secureErase", "partitionDisk"]) => {
            Some(Finding::Deny("erases a disk".into()))
        }
        "kill" if run.args.len() > 1 && run.args.last()? == "-1" => Some(Finding::Deny("kills every process".into())),
        "shutdown" | "reboot" | "halt" | "poweroff" => ask(true, "stops the machine"),
        "systemctl" => ask(mentions(&["poweroff", "reboot", "halt"]), "stops the machine"),
        "crontab" => ask(arguments().has("r"), "deletes all scheduled jobs"),
        _ => None,
    }
}
