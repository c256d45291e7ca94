//! In real folders with any links among them, a path leads where the kernel says, or nowhere.

use std::io::Read;
use std::os::unix::fs::{MetadataExt, symlink};
use std::sync::Arc;

use plugward_formats::permission::{Anchor, PathPattern, Right};
use proptest::prelude::*;
use proptest::sample::select;
use tempfile::TempDir;

use super::*;
use crate::Environment;
use crate::grant::{Places, Rights};
use crate::testing::seeded;

/// The plugin may read `work`, and write `work/out`. Each holds a `file`, a `.env` and two links.
const FOLDERS: [&str; 4] = ["", "work", "work/out", "work2"];
const LINKS: [&str; 2] = ["one", "two"];
const NAMES: &[&str] = &["one", "one", "two", "two", "..", "..", ".", "", "work", "work2", "out"];
const LAST_NAMES: &[&str] = &["file", "file", ".env", "new", "one", "two", "..", ""];

/// A path that is relative, or starts at one of the folders.
type Route = (Option<&'static str>, String);

fn route(last_names: &'static [&'static str]) -> impl Strategy<Value = Route> {
    let names = (prop::collection::vec(select(NAMES), 0..3), select(last_names));
    let below = names.prop_map(|(names, last)| [&["."], &names[..], &[last]].concat().join("/"));
    (prop::option::of(select(&FOLDERS[..])), below)
}

fn links() -> impl Strategy<Value = Vec<Route>> {
    prop::collection::vec(route(&[".", "..", "out", "file", ".env", "new"]), FOLDERS.len() * LINKS.len())
}

struct Scene {
    root: PathBuf,
    confinement: Confinement,
    _folder: TempDir,
}

impl Scene {
    fn new(links: &[Route]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let at = |below: &str| PathPattern { anchor: Anchor::Workspace, below: below.into() };
        let approved = vec![Right::Read(at("")), Right::Write(at("out"))];
        let grant = Grant {
            rights: Arc::new(Rights { package: root.join("package"), approved, ..Rights::default() }),
            places: Arc::new(Places { workspace: Some(root.join("work")), ..Places::default() }),
        };
        for (folder, links) in FOLDERS.iter().map(|it| root.join(it)).zip(links.chunks(LINKS.len())) {
            fs::create_dir_all(&folder).unwrap();
            for file in ["file", ".env"].map(|name| folder.join(name)) {
                fs::write(&file, file.to_str().unwrap()).unwrap();
            }
            for (name, (start, below)) in LINKS.iter().zip(links) {
                let target = start.map_or(below.into(), |start| root.join(start).join(below));
                symlink(target, folder.join(name)).unwrap();
            }
        }
        let confinement = Confinement::new(grant, Environment::default(), Environment::default());
        Self { root, confinement, _folder: folder }
    }

    fn path(&self, (start, below): &Route) -> PathBuf {
        self.root.join(start.unwrap_or("work")).join(below)
    }

    fn is_open(&self, real: &Path, granted: &str) -> bool {
        real.starts_with(self.root.join(granted)) && !real.ends_with(".env")
    }

    /// Each file holds the path that it was made at.
    fn read(&self, path: &Path) -> Option<PathBuf> {
        let target = resolve(&self.confinement, path, Access::Read, LastLink::Follow).ok()?;
        let mut content = String::new();
        target.folder.open(&target.name).ok()?.read_to_string(&mut content).ok()?;
        Some(content.into())
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_path_leads_where_the_kernel_says_if_that_is_granted_and_else_nowhere(
        links in links(),
        routes in prop::collection::vec(route(LAST_NAMES), 50),
    ) {
        let scene = Scene::new(&links);
        for path in routes.iter().map(|route| scene.path(route)) {
            for (access, granted) in [(Access::Read, "work"), (Access::Write, "work/out")] {
                let reached = resolve(&scene.confinement, &path, access, LastLink::Follow).ok().map(|it| it.path);
                let is_plain = |it: &Path| !it.is_symlink() && it.parent().unwrap().canonicalize().unwrap() == it.parent().unwrap();
                prop_assert!(reached.iter().all(|it| scene.is_open(it, granted) && is_plain(it)), "{path:?}: {reached:?}");
                if let Ok(real) = path.canonicalize() {
                    prop_assert_eq!(reached, Some(real).filter(|real| scene.is_open(real, granted)), "{:?}", path);
                }
            }
        }
    }

    #[test]
    fn no_renames_or_hard_links_bring_a_closed_file_within_reach_or_take_one_away(
        links in links(),
        moves in prop::collection::vec((any::<bool>(), route(LAST_NAMES), route(LAST_NAMES)), 50),
    ) {
        let scene = Scene::new(&links);
        let in_out = |(start, below): &Route| scene.path(&(start.or(Some("work/out")), below.clone()));
        for (is_rename, from, to) in &moves {
            let (from, to) = (in_out(from), in_out(to));
            _ = if *is_rename { rename(&scene.confinement, &from, &to) } else { hard_link(&scene.confinement, &from, &to) };
            prop_assert!(scene.read(&to).is_none_or(|origin| scene.is_open(&origin, "work")), "{from:?} to {to:?}");
        }
        let files = FOLDERS.iter().flat_map(|folder| ["file", ".env"].map(|name| scene.root.join(folder).join(name)));
        for file in files.filter(|file| !scene.is_open(file, "work/out")) {
            prop_assert_eq!(file.metadata().unwrap().nlink(), 1);
            prop_assert_eq!(PathBuf::from(fs::read_to_string(&file).unwrap()), file);
        }
    }
}
