//! The paths of `read_xml`'s columns, merged into one tree that the reader walks along with the document.

use crate::common::{ColumnType, Error, Result};
use crate::formats::columns::FileColumn;

/// The record element is the tree's first node.
pub(super) const RECORD: usize = 0;

/// What a column wants to know about an element or attribute.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Wanted {
    Value,
    Exists,
    /// Which of its kind the element is, from 1: in the file for the record, else in the record.
    Ordinal,
}

#[derive(Debug)]
pub(super) struct Target {
    pub column: usize,
    pub wanted: Wanted,
}

#[derive(Debug, Default)]
pub(super) struct Node {
    pub name: String,
    children: Vec<usize>,
    pub targets: Vec<Target>,
    pub attributes: Vec<(String, Target)>,
}

#[derive(Debug)]
pub(super) struct PathTree {
    pub nodes: Vec<Node>,
    /// What each column wants.
    pub wanted: Vec<Wanted>,
    /// The element that gives a row each time it occurs, and the nodes and columns at or below it.
    pub repeated: Option<Repeated>,
}

#[derive(Debug)]
pub(super) struct Repeated {
    pub node: usize,
    pub descendants: Vec<usize>,
    pub columns: Vec<usize>,
}

impl PathTree {
    pub fn new(record: &str, columns: &[FileColumn], repeat: Option<&str>) -> Result<Self> {
        let record = Node { name: local_name(record).into(), ..Node::default() };
        let mut tree = Self { nodes: vec![record], wanted: Vec::new(), repeated: None };
        for (position, column) in columns.iter().enumerate() {
            tree.add_column(position, column).map_err(|error| column.error(error))?;
        }
        if let Some(path) = repeat {
            let node = tree.add_elements(path)?;
            if node == RECORD {
                return Err(Error::sql("option repeat must name an element within the record"));
            }
            let mut nodes = vec![node];
            let mut columns = Vec::new();
            let mut next = 0;
            while let Some(found) = nodes.get(next).map(|&node| &tree.nodes[node]) {
                nodes.extend(&found.children);
                let attributes = found.attributes.iter().map(|(_, target)| target);
                columns.extend(found.targets.iter().chain(attributes).map(|target| target.column));
                next += 1;
            }
            tree.repeated = Some(Repeated { node, descendants: nodes.split_off(1), columns });
        }
        Ok(tree)
    }

    #[inline]
    fn child(&self, parent: usize, name: &str) -> Option<usize> {
        self.nodes[parent].children.iter().copied().find(|&child| self.nodes[child].name == name)
    }

    /// The node of an element. Its prefix counts only among nodes that have nothing else to tell them apart.
    #[inline]
    pub fn node_of(&self, parent: usize, element: &str) -> Option<usize> {
        self.child(parent, element).or_else(|| {
            let local = local_name(element);
            let children = self.nodes[parent].children.iter().copied();
            let mut alike = children.filter(|&child| local_name(&self.nodes[child].name) == local);
            alike.next().filter(|_| alike.next().is_none())
        })
    }

    fn add_column(&mut self, position: usize, column: &FileColumn) -> Result<()> {
        let forms = [
            (&["PATH"][..], Wanted::Value),
            (&["EXISTS", "PATH"], Wanted::Exists),
            (&["ORDINAL", "PATH"], Wanted::Ordinal),
        ];
        let found =
            forms.iter().find_map(|(keywords, wanted)| Some((column.place_after(keywords)?, *wanted)));
        let (path, wanted) = match found {
            Some(found) => found,
            None if column.place.is_empty() => (column.name.clone(), Wanted::Value),
            None => return Err(Error::sql("expected PATH, EXISTS PATH or ORDINAL PATH")),
        };
        if wanted == Wanted::Exists && column.data_type != ColumnType::Boolean {
            return Err(Error::sql("EXISTS PATH needs the type BOOLEAN"));
        }
        self.wanted.push(wanted);
        let target = Target { column: position, wanted };
        match path.split_once('@') {
            None => {
                let node = self.add_elements(&path)?;
                self.nodes[node].targets.push(target);
            }
            Some((elements, name)) if wanted != Wanted::Ordinal && is_name(name) => {
                let elements = if elements.is_empty() { Some(".") } else { elements.strip_suffix('/') };
                let node = self.add_elements(elements.ok_or_else(|| bad_path(&path))?)?;
                self.nodes[node].attributes.push((name.into(), target));
            }
            Some(_) => return Err(bad_path(&path)),
        }
        Ok(())
    }

    fn add_elements(&mut self, path: &str) -> Result<usize> {
        path.split('/').filter(|&step| step != ".").try_fold(RECORD, |parent, step| {
            if !is_name(step) {
                return Err(bad_path(path));
            }
            Ok(self.child(parent, step).unwrap_or_else(|| {
                let child = self.nodes.len();
                self.nodes.push(Node { name: step.into(), ..Node::default() });
                self.nodes[parent].children.push(child);
                child
            }))
        })
    }
}

fn is_name(step: &str) -> bool {
    step.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && step.chars().all(|c| c.is_alphanumeric() || !c.is_ascii() || "_-.:".contains(c))
}

/// Namespace prefixes are the document's own choice, so they need not match.
#[inline]
pub(super) fn local_name(name: &str) -> &str {
    name.split_once(':').map_or(name, |(_, local)| local)
}

fn bad_path(path: &str) -> Error {
    Error::sql(format!("{path:?} is not a path such as a/b, a/@b or ."))
}
