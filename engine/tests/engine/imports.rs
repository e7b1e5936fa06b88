//! Imports run one way: down the engine's layers, and never in a circle within any crate.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use libtest_mimic::Trial;
use syn::visit::{self, Visit};
use syn::{ItemMod, ItemUse, UseTree, Visibility};

use crate::trials;

pub fn trials() -> Vec<Trial> {
    trials![
        the_engine_imports_only_downward,
        no_files_import_each_other,
        only_io_opens_paths_and_binding_does_not,
        faults_are_found
    ]
}

/// A module imports only from those after it.
const LAYERS: [&str; 15] = [
    "api",
    "execute",
    "spread",
    "resolve",
    "bind",
    "rules",
    "operators",
    "functions",
    "syntax",
    "formats",
    "storage",
    "parquet",
    "catalog",
    "io",
    "common",
];

/// From the root of a crate.
type Names = Vec<String>;
/// For each file, those that define what it imports.
type Graph = BTreeMap<Names, BTreeSet<Names>>;

/// The paths that a file mentions, as they are written.
#[derive(Default)]
struct Mentions {
    imports: Vec<Names>,
    re_exports: Vec<Names>,
}

impl Visit<'_> for Mentions {
    fn visit_item_use(&mut self, item: &ItemUse) {
        let is_private = matches!(item.vis, Visibility::Inherited);
        if is_private { &mut self.imports } else { &mut self.re_exports }.extend(flatten(&item.tree));
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.imports.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }

    /// The path of `pub(in path)` is no import.
    fn visit_visibility(&mut self, _: &Visibility) {}

    /// A module within a file holds its tests.
    fn visit_item_mod(&mut self, _: &ItemMod) {}
}

fn flatten(tree: &UseTree) -> Vec<Names> {
    match tree {
        UseTree::Path(path) => flatten(&path.tree)
            .into_iter()
            .map(|rest| [vec![path.ident.to_string()], rest].concat())
            .collect(),
        UseTree::Name(name) => vec![vec![name.ident.to_string()]],
        UseTree::Rename(name) => vec![vec![name.ident.to_string()]],
        UseTree::Glob(_) => vec![Vec::new()],
        UseTree::Group(group) => group.items.iter().flat_map(flatten).collect(),
    }
}

#[derive(Default)]
struct Crate(BTreeMap<Names, Mentions>);

impl Crate {
    fn add(&mut self, module: Names, source: &str) {
        self.0.entry(module).or_default().visit_file(&syn::parse_file(source).unwrap());
    }

    fn add_folder(&mut self, folder: &Path, module: &[String]) {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let name = path.file_stem().unwrap().to_str().unwrap();
            let child = [module, &[name.into()]].concat();
            if path.is_dir() && name != "tests" {
                self.add_folder(&path, &child);
            } else if path.extension().is_some_and(|extension| extension == "rs") {
                let module = if ["mod", "lib"].contains(&name) { module.into() } else { child };
                self.add(module, &fs::read_to_string(&path).unwrap());
            }
        }
    }

    /// The file that defines what `path` means in `module`. `None` if it is another crate's.
    fn definition(&self, module: &[String], path: &[String]) -> Option<Names> {
        let mut file = module.to_vec();
        for (position, name) in path.iter().enumerate() {
            let child = [&file[..], std::slice::from_ref(name)].concat();
            match &**name {
                "crate" => file.clear(),
                "super" => _ = file.pop(),
                "self" => {}
                _ if self.0.contains_key(&child) => file = child,
                _ if position == 0 => return None,
                _ => {
                    let re_export = self.0[&file].re_exports.iter().find(|path| path.last() == Some(name));
                    return re_export.map_or(Some(file.clone()), |path| self.definition(&file, path));
                }
            }
        }
        Some(file)
    }

    fn graph(&self) -> Graph {
        let imports_of = |(file, mentions): (&Names, &Mentions)| {
            let imported = mentions.imports.iter().filter_map(|path| self.definition(file, path));
            (file.clone(), imported.filter(|other| other != file).collect())
        };
        self.0.iter().map(imports_of).collect()
    }
}

fn graph_of(package: &str) -> Graph {
    let mut found = Crate::default();
    found.add_folder(&Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(package).join("src"), &[]);
    found.graph()
}

fn edges(graph: &Graph) -> impl Iterator<Item = (&Names, &Names)> {
    graph.iter().flat_map(|(file, imported)| imported.iter().map(move |other| (file, other)))
}

fn shown((file, other): (&Names, &Names)) -> String {
    format!("{} imports {}", file.join("::"), other.join("::"))
}

fn upward_imports(graph: &Graph) -> Vec<String> {
    let depth = |file: &Names| {
        file.first().map(|top| LAYERS.iter().position(|layer| layer == top).expect("a module of LAYERS"))
    };
    edges(graph).filter(|(file, other)| depth(other) < depth(file)).map(shown).collect()
}

fn circular_imports(graph: &Graph) -> Vec<String> {
    let leads_back = |(file, other): &(&Names, &Names)| {
        let mut seen = BTreeSet::new();
        let mut next = vec![*other];
        while let Some(current) = next.pop() {
            next.extend(graph[current].iter().filter(|imported| seen.insert(*imported)));
        }
        seen.contains(file)
    };
    edges(graph).filter(leads_back).map(shown).collect()
}

fn the_engine_imports_only_downward() {
    assert_eq!(upward_imports(&graph_of("engine")), [""; 0]);
}

fn no_files_import_each_other() {
    let packages = ["udfs", "engine", "engine/shell", "data-gen", "tpcdi"];
    assert_eq!(packages.map(|package| circular_imports(&graph_of(package))).concat(), [""; 0]);
}

fn only_io_opens_paths_and_binding_does_not() {
    let mut engine = Crate::default();
    engine.add_folder(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &[]);
    let users = engine
        .0
        .iter()
        .filter(|(_, file)| file.imports.iter().any(|path| path.starts_with(&["std".into(), "fs".into()])));
    let outside_io: Vec<_> =
        users.map(|(file, _)| file.join("::")).filter(|file| !file.starts_with("io::")).collect();
    // It reads the kernel's figures.
    assert_eq!(outside_io, ["common::memory"]);
    let graph = engine.graph();
    let from_binder = edges(&graph)
        .filter(|(file, other)| file.starts_with(&["bind".into()]) && other.starts_with(&["io".into()]));
    assert_eq!(from_binder.map(shown).collect::<Vec<_>>(), [""; 0]);
}

fn faults_are_found() {
    let mut faulty = Crate::default();
    for (module, source) in [
        ("", ""),
        ("bind", "pub use scope::Scope;"),
        ("bind scope", "use crate::io::{read, write};"),
        ("io", "fn read(scope: &crate::bind::Scope) {}"),
        ("api", "use std::io; use crate::bind::Scope;"),
    ] {
        faulty.add(module.split_whitespace().map(Into::into).collect(), source);
    }
    assert_eq!(upward_imports(&faulty.graph()), ["io imports bind::scope"]);
    assert_eq!(circular_imports(&faulty.graph()), ["bind::scope imports io", "io imports bind::scope"]);
}
