//! How one version of a plugin differs from another.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
use plugward_formats::text;
use serde::Serialize;
use similar::TextDiff;

use super::requests;
use crate::store::{Listing, Record, Version};
use crate::{Runtime, Session};

/// What a new version does differently.
#[derive(Debug, Clone, Serialize)]
pub struct Changes {
    /// By path.
    pub files: Difference,
    /// By id. A part also runs differently if only the files that it uses have changed.
    pub parts: Difference,
    /// What it asks for.
    pub permissions: Difference,
}

/// The names of what is new, altered and gone.
#[derive(Debug, Clone, Default, Serialize)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Difference {
    pub added: Vec<String>,
    pub changed: Vec<String>,
    pub removed: Vec<String>,
}

impl Difference {
    fn between<T: PartialEq>([old, new]: [impl Iterator<Item = (String, T)>; 2]) -> Self {
        let (mut old, mut difference) = (old.collect::<BTreeMap<_, _>>(), Self::default());
        for (name, value) in new {
            match old.remove(&name) {
                None => difference.added.push(name),
                Some(before) if before != value => difference.changed.push(name),
                Some(_) => {}
            }
        }
        Self { removed: old.into_keys().collect(), ..difference }
    }
}

impl Runtime {
    pub(super) fn changes(&self, record: &Record, old: &Version, new: &Version) -> Result<Changes> {
        let packages = [self.package(record, old)?, self.package(record, new)?];
        let listings = [Listing::of_package(&packages[0].root)?, Listing::of_package(&packages[1].root)?];
        let files = listings.map(|listing| listing.0.into_iter().map(|file| (file.path.display().to_string(), file)));
        let parts = packages.each_ref().map(|it| it.parts().into_iter().map(|part| (part.id, part.definition)));
        let asked =
            packages.each_ref().map(|it| requests(it).into_iter().map(|it| (it.permission.to_string(), it.optional)));
        Ok(Changes {
            files: Difference::between(files),
            parts: Difference::between(parts),
            permissions: Difference::between(asked),
        })
    }
}

impl Session {
    /// A unified diff of a plugin's pending update, or else of its last one. It holds the author's text.
    pub fn diff(&self, name: &str) -> Result<String> {
        let record = self.view()?.find(name)?.record.clone();
        let (old, new) = match (&record.pending, record.earlier.first()) {
            (Some(update), _) => (&record.current, update),
            (None, Some(earlier)) => (earlier, &record.current),
            (None, None) => bail!("{name} has only one version, so there is nothing to compare"),
        };
        let Difference { added, changed, removed } = self.runtime.changes(&record, old, new)?.files;
        let roots = [old, new].map(|version| self.runtime.0.store.package_folder(&version.digest));
        Ok([added, changed, removed].concat().iter().map(|path| diff_of(path, &roots)).collect())
    }
}

fn diff_of(path: &str, roots: &[impl AsRef<Path>; 2]) -> String {
    let read = |file: &Path| if file.exists() { text::read(file).ok() } else { Some(String::new()) };
    let name = text::printable(path);
    match roots.each_ref().map(|root| read(&root.as_ref().join(path))) {
        [Some(old), Some(new)] if old != new => {
            let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(&old, &new);
            diff.unified_diff().header(&format!("a/{name}"), &format!("b/{name}")).to_string()
        }
        _ => format!("{name} has changed, in a way that text cannot show\n"),
    }
}
