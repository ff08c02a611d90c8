//! Checks the dependency graph of the crate's modules.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;
use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

/// Each top-level module may use only those before it.
const LAYERS: &str = "domain host document userscript dlp search provider store agent worker features app";

type ModulePath = Vec<String>;
/// For each module, the modules that it refers to.
type DependencyGraph = BTreeMap<String, BTreeSet<String>>;

/// The module that contains each reference, and the absolute path that it refers to.
#[derive(Default)]
struct ModuleReferences(Vec<(ModulePath, ModulePath)>);

impl ModuleReferences {
    fn from_crate() -> Self {
        let mut references = Self::default();
        references.add_source(&[], &read_module(&[]));
        references
    }

    fn add_source(&mut self, module: &[String], source: &str) {
        self.add_items(module, syn::parse_file(source).unwrap().items);
    }

    fn add_items(&mut self, module: &[String], items: Vec<syn::Item>) {
        for item in items {
            let syn::Item::Mod(child) = item else {
                self.add_tokens(module, item.into_token_stream());
                continue;
            };
            let path = [module, &[child.ident.to_string()]].concat();
            match child.content {
                Some((_, items)) => self.add_items(&path, items),
                None => self.add_source(&path, &read_module(&path)),
            }
        }
    }

    /// Reads tokens rather than syntax nodes, to include the paths in macro definitions and arguments.
    fn add_tokens(&mut self, module: &[String], stream: TokenStream) {
        let tokens = Vec::from_iter(stream);
        for (index, token) in tokens.iter().enumerate() {
            let is_after_super =
                index >= 3 && is_keyword(&tokens[index - 3], "super") && is_separator(&tokens[index - 2..]);
            if let TokenTree::Group(group) = token {
                self.add_tokens(module, group.stream());
            } else if (is_keyword(token, "crate") || is_keyword(token, "super"))
                && is_separator(&tokens[index + 1..])
                && !is_after_super
            {
                self.add_path(module, module.to_vec(), &tokens[index..]);
            }
        }
    }

    /// Resolves the path or use tree at the start of `tokens` against `path`.
    fn add_path(&mut self, module: &[String], mut path: ModulePath, tokens: &[TokenTree]) {
        match tokens.first() {
            Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Brace => {
                let tokens = Vec::from_iter(group.stream());
                let trees = tokens.split(|token| is_punctuation(token, ',')).filter(|tree| !tree.is_empty());
                return trees.for_each(|tree| self.add_path(module, path.clone(), tree));
            }
            Some(TokenTree::Ident(segment)) => {
                match segment.to_string().as_str() {
                    "crate" => path.clear(),
                    "super" => drop(path.pop()),
                    "self" => {}
                    name => path.push(name.into()),
                }
                if is_separator(&tokens[1..]) {
                    return self.add_path(module, path, &tokens[3..]);
                }
            }
            _ => {}
        }
        self.0.push((module.to_vec(), path));
    }

    /// The graph of the children of `parent`.
    fn build_graph(&self, parent: &[&str]) -> DependencyGraph {
        let get_child = |path: &ModulePath| {
            path.get(parent.len()).filter(|_| path.iter().zip(parent).all(|(left, right)| left == right)).cloned()
        };
        let mut graph = DependencyGraph::new();
        for (module, target) in &self.0 {
            if let Some(source) = get_child(module) {
                graph.entry(source.clone()).or_default().extend(get_child(target).filter(|target| *target != source));
            }
        }
        graph
    }
}

fn is_keyword(token: &TokenTree, keyword: &str) -> bool {
    matches!(token, TokenTree::Ident(identifier) if identifier == keyword)
}

fn is_punctuation(token: &TokenTree, character: char) -> bool {
    matches!(token, TokenTree::Punct(punctuation) if punctuation.as_char() == character)
}

/// Whether `tokens` starts with `::`.
fn is_separator(tokens: &[TokenTree]) -> bool {
    matches!(tokens, [first, second, ..] if is_punctuation(first, ':') && is_punctuation(second, ':'))
}

fn read_module(module: &[String]) -> String {
    let base = Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(module.join("/"));
    let files = [base.join("lib.rs"), base.join("mod.rs"), base.with_extension("rs")];
    files.iter().find_map(|file| fs::read_to_string(file).ok()).unwrap_or_else(|| panic!("{module:?} has no file"))
}

/// Returns a cycle as `a -> b -> a`.
fn find_cycle(graph: &DependencyGraph) -> Option<String> {
    fn visit_node<'a>(
        graph: &'a DependencyGraph,
        node: &'a str,
        stack: &mut Vec<&'a str>,
        visited: &mut BTreeSet<&'a str>,
    ) -> Option<String> {
        if let Some(start) = stack.iter().position(|ancestor| *ancestor == node) {
            return Some([&stack[start..], &[node]].concat().join(" -> "));
        }
        if !visited.insert(node) {
            return None;
        }
        stack.push(node);
        let cycle = graph.get(node).into_iter().flatten().find_map(|next| visit_node(graph, next, stack, visited));
        stack.pop();
        cycle
    }
    let mut visited = BTreeSet::new();
    graph.keys().find_map(|node| visit_node(graph, node, &mut Vec::new(), &mut visited))
}

#[test]
fn top_level_modules_use_only_lower_layers() {
    let get_rank = |name: &str| {
        LAYERS.split(' ').position(|layer| layer == name).unwrap_or_else(|| panic!("add {name} to LAYERS"))
    };
    for (module, dependencies) in ModuleReferences::from_crate().build_graph(&[]) {
        let rank = get_rank(&module);
        for dependency in dependencies {
            assert!(get_rank(&dependency) < rank, "{module} uses {dependency}");
        }
    }
}

#[test]
fn features_have_no_dependency_cycle() {
    let references = ModuleReferences::from_crate();
    for (module, target) in &references.0 {
        // Paths that start at such an import would be missing from the graph.
        assert!(!target.is_empty() && target != &["features"], "{module:?} imports {target:?} as a whole");
    }
    let graph = references.build_graph(&["features"]);
    assert!(graph["chat"].contains("models"));
    assert_eq!(find_cycle(&graph), None);
}

#[test]
fn a_cycle_is_found_through_every_form_of_path() {
    let find_cycle_with = |item: &str| {
        let mut references = ModuleReferences::default();
        let source = format!(
            "mod features {{ mod a {{ use crate::features::b::B; }} mod b {{ use super::c::C; }} \
             mod c {{ mod inner {{ {item} }} }} }}"
        );
        references.add_source(&[], &source);
        find_cycle(&references.build_graph(&["features"]))
    };
    for item in [
        "use crate::features::a::A;",
        "use crate::{domain::Error, features::{d, a::{self, A}}};",
        "use crate::features::a as alias;",
        "use super::super::a::*;",
        "use super::{C, super::a};",
        "fn f() { crate::features::a::run::<u8>(); }",
        "routes! { \"name\": Owner => crate::features::a::run, }",
        "macro_rules! m { () => { $crate::features::a::run() }; }",
    ] {
        assert_eq!(find_cycle_with(item).as_deref(), Some("a -> b -> c -> a"), "{item}");
    }
    for item in ["use super::a;", "use crate::store::a;", "/// crate::features::a\npub(crate) fn f() {}"] {
        assert_eq!(find_cycle_with(item), None, "{item}");
    }
}
