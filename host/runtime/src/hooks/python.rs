//! Python hooks that import their own plugin by its folder's name, which the store does not keep.

use std::path::PathBuf;

use plugward_formats::hook::Handler;
use plugward_formats::text;
use rustix::fs::{Mode, OFlags, mkdir, open, symlinkat};

use crate::plugins::Plugin;

/// A folder for `PYTHONPATH` in which the plugin has its name, if this handler's script needs one.
pub(super) fn import_path(plugin: &Plugin, handler: &Handler) -> Option<PathBuf> {
    let script = handler.own_script().filter(|script| script.ends_with(".py"))?;
    let source = text::read(&plugin.package.root.join(script)).ok()?;
    source.find(&format!("from {}.", plugin.name()))?;

    let folder = plugin.rights.data.as_ref()?.join(format!(".imports-{}", plugin.version.digest.short()));
    // Both exist after the first run. The plugin can write here, so no link of its own is followed.
    _ = mkdir(&folder, Mode::RWXU);
    let opened = open(&folder, OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty()).ok()?;
    _ = symlinkat(&plugin.package.root, opened, plugin.name());
    Some(folder)
}
