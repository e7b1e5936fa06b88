//! Builds rows from the elements and attributes of records, as they open and close.

use std::fmt::Write;
use std::ops::Range;

use quick_xml::XmlVersion;
use quick_xml::events::BytesStart;

use super::paths::{Node, PathTree, RECORD, Target, Wanted, local_name};
use crate::common::BATCH_ROWS;
use crate::formats::records::{Records, Span};
use crate::formats::text::MAX_RECORD_BYTES;

/// Every batch's text starts with these two, for `EXISTS` columns to point at.
const FLAGS: &str = "01";

/// The batch that is being built.
#[derive(Default)]
pub(super) struct Rows {
    pub text: String,
    pub records: Records,
    /// The line of each field, since a record spans many.
    pub field_lines: Vec<u64>,
    /// For each open element of the record: its node, and where its text starts.
    inside: Vec<Option<(usize, usize)>>,
    /// How often each node has occurred: the record in the file, the others in the record.
    counts: Vec<u64>,
    /// The open record's fields, each with its line.
    current: Vec<(Span, u64)>,
    /// The same, as they stood at the end of each repeated element.
    repeats: Vec<(Span, u64)>,
    record_line: u64,
    unindents: bool,
}

impl Rows {
    pub fn new(paths: &PathTree, unindents: bool) -> Self {
        Self { counts: vec![0; paths.nodes.len()], unindents, ..Self::default() }
    }

    pub fn start_batch(&mut self) {
        self.text.replace_range(.., FLAGS);
        self.records.clear();
        self.field_lines.clear();
    }

    pub fn is_within_record(&self) -> bool {
        !self.inside.is_empty()
    }

    /// Whether an element here could be a record, or a part of one that is read.
    pub fn heeds_elements(&self) -> bool {
        self.inside.last().is_none_or(Option::is_some)
    }

    pub fn has_met_record(&self) -> bool {
        self.counts[RECORD] > 0
    }

    pub fn is_full(&self) -> bool {
        !self.is_within_record() && (self.records.len() >= BATCH_ROWS || self.text.len() > MAX_RECORD_BYTES)
    }

    pub fn wants_text(&self, paths: &PathTree) -> bool {
        let Some(Some((node, _))) = self.inside.last() else { return false };
        paths.nodes[*node].targets.iter().any(|target| target.wanted == Wanted::Value)
    }

    fn absent(&self, wanted: Wanted) -> (Span, u64) {
        (if wanted == Wanted::Exists { Span::new(0, 1) } else { Span::default() }, self.record_line)
    }

    /// A record that belongs to another reader is only counted.
    pub fn open_record(
        &mut self,
        paths: &PathTree,
        start: &BytesStart,
        line: u64,
        ours: bool,
    ) -> Result<(), String> {
        self.counts[RECORD] += 1;
        if !ours {
            self.inside.push(None);
            return Ok(());
        }
        self.record_line = line;
        self.counts[RECORD + 1..].fill(0);
        self.current = paths.wanted.iter().map(|&wanted| self.absent(wanted)).collect();
        self.open_node(paths, RECORD, start, line)
    }

    pub fn open_child(&mut self, paths: &PathTree, start: &BytesStart, line: u64) -> Result<(), String> {
        let name = start.name().0;
        if self.wants_text(paths) {
            return Err(format!("<{name}> stands inside an element that is read as a value"));
        }
        let parent = self.inside.last().copied().flatten();
        let Some(node) = parent.and_then(|(parent, _)| paths.node_of(parent, name)) else {
            if start.local_name().as_ref() == paths.nodes[RECORD].name && self.inside[0].is_some() {
                return Err(format!(
                    "the record <{name}> stands within another, and would give no row; a column whose path leads to it makes \
                     it a part, and repeat with that path gives a row for each"
                ));
            }
            self.inside.push(None);
            return Ok(());
        };
        self.counts[node] += 1;
        if self.counts[node] > 1 && paths.repeated.as_ref().is_none_or(|repeated| repeated.node != node) {
            return Err(format!(
                "<{name}> occurs twice in one record; the option repeat gives a row for each"
            ));
        }
        self.open_node(paths, node, start, line)
    }

    fn open_node(
        &mut self,
        paths: &PathTree,
        node: usize,
        start: &BytesStart,
        line: u64,
    ) -> Result<(), String> {
        let wanted = &paths.nodes[node];
        let is_nil = self.read_attributes(wanted, start, line)?;
        for target in wanted.targets.iter().filter(|target| !is_nil || target.wanted != Wanted::Value) {
            let from = self.text.len();
            if target.wanted == Wanted::Ordinal {
                let _ = write!(self.text, "{}", self.counts[node]);
            }
            self.fill(target, from, line);
        }
        self.inside.push(Some((node, self.text.len())));
        Ok(())
    }

    /// Tells whether the element is marked as having no value. A name with the path's own prefix wins over others.
    fn read_attributes(&mut self, wanted: &Node, start: &BytesStart, line: u64) -> Result<bool, String> {
        let mut is_nil = false;
        if wanted.attributes.is_empty() && wanted.targets.is_empty() {
            return Ok(is_nil);
        }
        for attribute in start.attributes() {
            let attribute = attribute.map_err(|cause| format!("the XML is not well-formed: {cause}"))?;
            let written = attribute.key.0;
            let local = local_name(attribute.key.0);
            if attribute.key.as_namespace_binding().is_some() {
                continue;
            }
            let value = || {
                attribute
                    .normalized_value(XmlVersion::Implicit1_0)
                    .map_err(|cause| format!("attribute {local}: {cause}"))
            };
            is_nil |= local == "nil" && written != local && ["true", "1"].contains(&&*value()?);
            for (name, target) in wanted.attributes.iter().filter(|(name, _)| local_name(name) == local) {
                if name != written {
                    let others = || {
                        start
                            .attributes()
                            .flatten()
                            .map(|it| it.key)
                            .filter(|it| it.0 != written && it.as_namespace_binding().is_none())
                    };
                    if others().any(|other| other.0 == name) {
                        continue;
                    } else if let Some(other) = others().find(|other| local_name(other.0) == local) {
                        return Err(format!("@{name} may mean {written} or {}; write its prefix", other.0));
                    }
                }
                let from = self.text.len();
                self.text.push_str(&value()?);
                self.fill(target, from, line);
            }
        }
        Ok(is_nil)
    }

    /// Sets a column to the text from `from` on.
    fn fill(&mut self, target: &Target, from: usize, line: u64) {
        let span =
            if target.wanted == Wanted::Exists { Span::new(1, 2) } else { Span::new(from, self.text.len()) };
        self.current[target.column] = (span.with(Span::PRESENT), line);
    }

    pub fn close_element(&mut self, paths: &PathTree) {
        let Some(Some((node, from))) = self.inside.pop() else { return };
        for target in paths.nodes[node].targets.iter().filter(|target| target.wanted == Wanted::Value) {
            if self.current[target.column].0.is_null() {
                continue;
            }
            let value =
                if self.unindents { unindented(&self.text[from..]) } else { 0..self.text.len() - from };
            self.current[target.column].0 =
                Span::new(from + value.start, from + value.end).with(Span::PRESENT);
        }
        match &paths.repeated {
            Some(repeated) if repeated.node == node => {
                for &column in &repeated.columns {
                    self.repeats.push(self.current[column]);
                    self.current[column] = self.absent(paths.wanted[column]);
                }
                repeated.descendants.iter().for_each(|&descendant| self.counts[descendant] = 0);
            }
            Some(repeated) if node == RECORD && self.counts[repeated.node] > 0 => {
                let mut repeats = std::mem::take(&mut self.repeats).into_iter();
                for _ in 0..self.counts[repeated.node] {
                    repeated
                        .columns
                        .iter()
                        .zip(&mut repeats)
                        .for_each(|(&column, field)| self.current[column] = field);
                    self.add_row();
                }
            }
            _ if node == RECORD => self.add_row(),
            _ => {}
        }
    }

    fn add_row(&mut self) {
        self.records.spans.extend(self.current.iter().map(|(span, _)| span));
        self.field_lines.extend(self.current.iter().map(|(_, line)| line));
        self.records.lines.push(self.record_line);
    }
}

/// Where a value lies without the white space at either end that holds a line break.
fn unindented(text: &str) -> Range<usize> {
    let start = text.len() - text.trim_ascii_start().len();
    let end = text.trim_ascii_end().len();
    let start = if text[..start].contains('\n') { start } else { 0 };
    start..if text[end..].contains('\n') { end.max(start) } else { text.len() }
}
