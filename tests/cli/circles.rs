//! No crate has a circle of more than three files.
//!
//! A file points at another if it names an item that the other defines, in a `use` or a path. Re-exports are followed to
//! the defining file; a `mod` line or a re-export alone points at nothing. Code for tests is left out.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};

const LARGEST_CIRCLE: usize = 3;

/// A path by its segments, such as `["crate", "files", "Operand"]`. That of a module starts below the crate's root.
type Segments = Vec<String>;

/// For each file, the files that it points at, and the items by which it does.
type Edges = BTreeMap<PathBuf, BTreeMap<PathBuf, BTreeSet<String>>>;

/// What one file declares and mentions.
#[derive(Default)]
struct SourceFile {
    path: PathBuf,
    submodules: Vec<String>,
    imports: BTreeMap<String, Segments>,
    mentions: Vec<Segments>,
}

impl SourceFile {
    fn import(&mut self, prefix: &[String], tree: &syn::UseTree, is_reexport: bool) {
        let below = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        let (name, path) = match tree {
            syn::UseTree::Path(it) => return self.import(&below(&it.ident), &it.tree, is_reexport),
            syn::UseTree::Group(group) => {
                for tree in &group.items {
                    self.import(prefix, tree, is_reexport);
                }
                return;
            }
            syn::UseTree::Name(it) if it.ident == "self" => (prefix[prefix.len() - 1].clone(), prefix.to_vec()),
            syn::UseTree::Name(it) => (it.ident.to_string(), below(&it.ident)),
            syn::UseTree::Rename(it) => (it.rename.to_string(), below(&it.ident)),
            syn::UseTree::Glob(_) => ("*".to_owned(), [prefix, &["*".to_owned()]].concat()),
        };
        if !is_reexport {
            self.mentions.push(path.clone());
        }
        // `use glob::glob` and `use a_macro` would otherwise be followed for ever.
        if path[0] != name || self.submodules.contains(&name) {
            self.imports.insert(name, path);
        }
    }

    /// Notes the paths in a macro's arguments, which `syn` leaves unparsed.
    fn scan(&mut self, tokens: TokenStream) {
        let mut punctuation = String::new();
        for token in tokens {
            match &token {
                TokenTree::Punct(mark) => punctuation.push(mark.as_char()),
                TokenTree::Group(group) => self.scan(group.stream()),
                TokenTree::Ident(name) => match (punctuation.as_str(), self.mentions.last_mut()) {
                    ("::", Some(path)) => path.push(name.to_string()),
                    (".", _) => {}
                    _ => self.mentions.push(vec![name.to_string()]),
                },
                TokenTree::Literal(_) => {}
            }
            if !matches!(token, TokenTree::Punct(_)) {
                punctuation.clear();
            }
        }
    }
}

impl Visit<'_> for SourceFile {
    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        let is_cfg_test = |it: &syn::Attribute| it.parse_args::<syn::Ident>().is_ok_and(|word| word == "test");
        if item.attrs.iter().any(is_cfg_test) {
            return;
        }
        match item.content {
            Some(_) => visit::visit_item_mod(self, item),
            None => self.submodules.push(item.ident.to_string()),
        }
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.import(&[], &item.tree, !matches!(item.vis, syn::Visibility::Inherited));
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.mentions.push(path.segments.iter().map(|it| it.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_token_stream(&mut self, tokens: &TokenStream) {
        self.scan(tokens.clone());
    }
}

/// Reads the file of `module`, and those of the modules below it.
fn read(src: &Path, module: Segments, files: &mut BTreeMap<Segments, SourceFile>) {
    let stem = src.join(module.join("/"));
    let candidates = [stem.with_extension("rs"), stem.join("mod.rs"), stem.join("lib.rs"), stem.join("main.rs")];
    let path = candidates.into_iter().find(|it| it.is_file()).unwrap_or_else(|| panic!("no file for {stem:?}"));
    let syntax =
        syn::parse_file(&std::fs::read_to_string(&path).unwrap()).unwrap_or_else(|it| panic!("{path:?}: {it}"));
    let mut file = SourceFile { path: path.strip_prefix(src).unwrap().to_owned(), ..SourceFile::default() };
    file.visit_file(&syntax);
    for name in &file.submodules {
        read(src, [&module[..], std::slice::from_ref(name)].concat(), files);
    }
    files.insert(module, file);
}

/// The file that defines what `path` means in `module`, and the item's name. `None` for a module, or another crate's item.
fn definition(files: &BTreeMap<Segments, SourceFile>, module: &[String], path: &[String]) -> Option<(PathBuf, String)> {
    let (first, rest) = path.split_first()?;
    let file = &files[module];
    let is_submodule = file.submodules.contains(first);
    let import = file.imports.get(first);
    match (first.as_str(), import) {
        ("crate", _) => definition(files, &[], rest),
        ("self", _) => definition(files, module, rest),
        ("super", _) => definition(files, module.split_last()?.1, rest),
        // A module and a function may share a name. Only the module can have more after it.
        _ if is_submodule && !rest.is_empty() => definition(files, &[module, &path[..1]].concat(), rest),
        (_, Some(import)) if first != "*" => {
            let start = &import[0];
            let is_ours = ["crate", "self", "super"].contains(&start.as_str())
                || file.submodules.contains(start)
                || file.imports.contains_key(start);
            if is_ours { definition(files, module, &[import, rest].concat()) } else { None }
        }
        _ if is_submodule => None,
        _ => Some((file.path.clone(), first.clone())),
    }
}

fn edges(src: &Path) -> Edges {
    let mut files = BTreeMap::new();
    read(src, Vec::new(), &mut files);
    let mut edges = Edges::new();
    for (module, file) in &files {
        let targets = edges.entry(file.path.clone()).or_default();
        for (target, item) in file.mentions.iter().filter_map(|path| definition(&files, module, path)) {
            targets.entry(target).or_default().insert(item);
        }
        targets.remove(&file.path);
    }
    edges
}

fn reachable<'a>(edges: &'a Edges, start: &'a PathBuf) -> BTreeSet<&'a PathBuf> {
    let mut seen = BTreeSet::new();
    let mut pending = vec![start];
    while let Some(file) = pending.pop() {
        if seen.insert(file) {
            pending.extend(edges[file].keys());
        }
    }
    seen
}

/// Describes each set of more than three files in `src` that all reach one another, with its edges.
fn large_circles(src: &Path) -> String {
    let edges = edges(src);
    let reach: BTreeMap<_, _> = edges.keys().map(|file| (file, reachable(&edges, file))).collect();
    let circle_of = |file| reach[file].iter().copied().filter(|other| reach[other].contains(file)).collect();
    let circles: BTreeSet<Vec<&PathBuf>> = edges.keys().map(circle_of).collect();
    let mut report = String::new();
    for circle in circles.iter().filter(|circle| circle.len() > LARGEST_CIRCLE) {
        report += &format!("{}: a circle of {} files\n", src.display(), circle.len());
        for &file in circle {
            for (target, items) in edges[file].iter().filter(|(target, _)| circle.contains(target)) {
                let items = Vec::from_iter(items.iter().map(String::as_str)).join(", ");
                report += &format!("  {} -> {}: {items}\n", file.display(), target.display());
            }
        }
    }
    report
}

fn large_circles_of_workspace(root: &Path) -> String {
    let crates = std::fs::read_dir(root.join("crates")).unwrap().map(|it| it.unwrap().path());
    let packages: BTreeSet<PathBuf> = crates.chain([root.to_owned()]).collect();
    packages.iter().map(|package| large_circles(&package.join("src"))).collect()
}

#[test]
fn no_crate_has_a_circle_of_more_than_three_files() {
    let report = large_circles_of_workspace(Path::new(env!("CARGO_MANIFEST_DIR")));
    assert!(report.is_empty(), "move what these files share into a file that names none of them:\n{report}");
}

#[test]
fn a_circle_is_found_through_uses_paths_macros_and_reexports() {
    let scratch = crate::support::Scratch::new();
    scratch.put("lib.rs", "mod a; mod b; mod c; mod d; pub use b::B; pub use d::D as Last;");
    scratch.put("a.rs", "use crate::B; pub struct A;");
    scratch.put("b.rs", "use super::c; pub struct B(c::C);");
    scratch.put("c/mod.rs", "pub struct C; fn f() { vec![crate::Last::new()]; }");
    scratch.put("d.rs", "pub struct D; pub use crate::a::A; #[cfg(test)] mod tests { use crate::a::A; }");
    assert_eq!(large_circles(&scratch.path("")), "");

    scratch.put("d.rs", "pub struct D(A); pub use crate::a::A;");
    let report = large_circles(&scratch.path(""));
    let edges = "  a.rs -> b.rs: B\n  b.rs -> c/mod.rs: C\n  c/mod.rs -> d.rs: D\n  d.rs -> a.rs: A\n";
    assert!(report.ends_with(&format!("a circle of 4 files\n{edges}")), "{report}");
}
