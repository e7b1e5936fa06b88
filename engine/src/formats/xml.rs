//! `read_xml`: a row for each record element, with columns picked by path.
//!
//! An absent element or attribute is NULL, and an empty one is empty text. Only the five predefined
//! entities and character references are expanded.

use std::fmt::Write;
use std::io::{Read, Take};
use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::{BytesRef, BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::blocks::{MAX_RECORD_BYTES, count_line_ends};
use super::convert::{Converter, Fields};
use super::encoding::Unmarked;
use super::file_source::Format;
use super::options::Options;
use super::records::{Records, Span, quote};
use super::text::{TextFile, TextReader};
use super::xml_paths::{PathTree, RECORD, Target, Wanted};
use crate::error::{Error, Result};
use crate::scan::{BATCH_ROWS, Request};

/// Every batch's text starts with these two, for `EXISTS` columns to point at.
const FLAGS: &str = "01";
const MAX_DEPTH: usize = 1000;

#[derive(Debug)]
pub(super) struct Xml {
    converter: Converter,
    encoding: Unmarked,
    paths: PathTree,
    unindents: bool,
}

pub(super) struct Cursor {
    path: String,
    reader: Reader<Take<TextReader>>,
    event: Vec<u8>,
    range: Range<u64>,
    /// The line on which the next event starts.
    line: u64,
    /// The names of the open elements, each after a `/`.
    open: String,
    depth: usize,
    roots: usize,
    /// The first element below the root.
    first_child: Option<String>,
    done: bool,
    rows: Rows,
}

/// The batch that is being built.
#[derive(Default)]
struct Rows {
    text: String,
    records: Records,
    /// The line of each field, since a record spans many.
    field_lines: Vec<u64>,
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

impl Format for Xml {
    const COLUMNS_EXAMPLE: &str = "id INT PATH @id, city VARCHAR PATH address/city";
    /// A reader must parse all that lies before its range, so sharing one file pays only if it is large.
    const LEAST_SHARE: u64 = 16 * 1024 * 1024;
    type Cursor = Cursor;

    fn new(options: &mut Options, converter: Converter) -> Result<Self> {
        let (record, repeat) = (options.required_text("record", "order")?, options.text("repeat")?);
        let paths = PathTree::new(&record, &converter.columns, repeat.as_deref());
        let paths = paths.map_err(|error| options.error(error))?;
        let unindents = options.flag("unindent")?.unwrap_or(false);
        Ok(Self { paths, converter, encoding: Unmarked::AsDeclared.or_option(options)?, unindents })
    }

    fn converter(&self) -> &Converter {
        &self.converter
    }

    fn encoding(&self) -> Unmarked {
        self.encoding
    }

    fn bytes_per_row(&self) -> u64 {
        30 * self.converter.columns.len() as u64
    }

    fn open(&self, file: &Arc<TextFile>, range: Range<u64>) -> Result<Cursor> {
        let reader = Reader::from_reader(file.open()?.into_reader().take(0));
        let rows =
            Rows { counts: vec![0; self.paths.nodes.len()], unindents: self.unindents, ..Rows::default() };
        let (path, (event, open, depth, roots, first_child)) = (file.path.clone(), Default::default());
        Ok(Cursor { path, reader, event, range, line: 1, open, depth, roots, first_child, done: false, rows })
    }

    fn next_batch(&self, cursor: &mut Cursor, request: &Request) -> Result<Option<RecordBatch>> {
        cursor.rows.text.replace_range(.., FLAGS);
        cursor.rows.records.clear();
        cursor.rows.field_lines.clear();
        while !cursor.done && !cursor.rows.is_full() {
            let line = cursor.line;
            self.read_event(cursor).map_err(|message| Error::input(&cursor.path, line, None, message))?;
        }
        let Rows { text, records, field_lines, .. } = &cursor.rows;
        if records.len() == 0 {
            return Ok(None);
        }
        let fields =
            Fields { field_lines: Some(field_lines), ..self.converter.fields(&cursor.path, text, records) };
        self.converter.convert(&fields, request).map(Some)
    }
}

impl Xml {
    fn read_event(&self, cursor: &mut Cursor) -> Result<(), String> {
        let Cursor { reader, event, range, line, open, depth, roots, first_child, done, rows, .. } = cursor;
        let offset = reader.buffer_position();
        event.clear();
        // The limit keeps one endless tag or text from filling the memory.
        reader.get_mut().set_limit(MAX_RECORD_BYTES as u64);
        let mut open_element = |start: &BytesStart, rows: &mut Rows, open: &str| {
            *roots += usize::from(open.is_empty());
            if *roots > 1 {
                return Err(format!("<{}> is a second root element", start.name().0));
            }
            if !rows.inside.is_empty() {
                return rows.open_child(&self.paths, start, *line);
            }
            if !open.is_empty() {
                first_child.get_or_insert_with(|| start.name().0.into());
            }
            if start.local_name().as_ref() == self.paths.nodes[RECORD].name {
                *done = offset >= range.end;
                rows.open_record(&self.paths, start, *line, range.contains(&offset))?;
            }
            Ok(())
        };
        let too_long = || format!("the record is longer than the limit of {} MiB", MAX_RECORD_BYTES >> 20);
        let read = reader.read_event_into(event);
        if reader.get_ref().limit() == 0 {
            return Err(too_long());
        }
        match read.map_err(describe)? {
            Event::Start(_) if *depth == MAX_DEPTH => {
                return Err(format!("elements are nested deeper than the limit of {MAX_DEPTH}"));
            }
            Event::Start(start) => {
                *depth += 1;
                open_element(&start, rows, open)?;
                open.extend(["/", start.name().0]);
            }
            Event::Empty(start) => {
                open_element(&start, rows, open)?;
                rows.close_element(&self.paths);
            }
            Event::End(_) => {
                *depth = depth.saturating_sub(1);
                open.truncate(open.rfind('/').unwrap_or(0));
                rows.close_element(&self.paths);
            }
            Event::Text(text) if open.is_empty() && !text.trim().is_empty() => {
                return Err(format!("the text {} is outside the root element", quote(text.trim())));
            }
            Event::Text(text) if rows.wants_text(&self.paths) => rows.text.push_str(&text.xml10_content()),
            Event::CData(text) if rows.wants_text(&self.paths) => rows.text.push_str(&text.xml10_content()),
            Event::GeneralRef(entity) if rows.wants_text(&self.paths) => expand(&entity, &mut rows.text)?,
            Event::Eof if *roots == 0 => return Err("the file has no root element".into()),
            Event::Eof if !open.is_empty() => {
                return Err(format!("the file is truncated: it ends inside {open}"));
            }
            Event::Eof => match first_child {
                Some(other) if rows.counts[RECORD] == 0 => {
                    let record = &self.paths.nodes[RECORD].name;
                    return Err(format!("the file has elements such as <{other}>, but no record <{record}>"));
                }
                _ => *done = true,
            },
            _ => {}
        }
        *line += count_line_ends(event);
        if rows.text.len().max(open.len()) > 2 * MAX_RECORD_BYTES { Err(too_long()) } else { Ok(()) }
    }
}

fn describe(cause: quick_xml::Error) -> String {
    match cause {
        quick_xml::Error::Io(cause) => cause.to_string(),
        quick_xml::Error::Encoding(_) => {
            "the text is not valid UTF-8; declare its encoding, or give the option encoding".into()
        }
        cause => format!("the XML is not well-formed: {cause}"),
    }
}

/// Where a value lies without the white space at either end that holds a line break.
fn unindented(text: &str) -> Range<usize> {
    let (start, end) = (text.len() - text.trim_ascii_start().len(), text.trim_ascii_end().len());
    let start = if text[..start].contains('\n') { start } else { 0 };
    start..if text[end..].contains('\n') { end.max(start) } else { text.len() }
}

fn expand(entity: &BytesRef, text: &mut String) -> Result<(), String> {
    match entity.resolve_char_ref().map_err(|cause| format!("bad character reference: {cause}"))? {
        Some(character) => text.push(character),
        None => text.push_str(resolve_predefined_entity(entity).ok_or_else(|| {
            format!("the entity &{}; is not predefined, and no other is expanded", &**entity)
        })?),
    }
    Ok(())
}

impl Rows {
    fn is_full(&self) -> bool {
        self.inside.is_empty() && (self.records.len() >= BATCH_ROWS || self.text.len() > MAX_RECORD_BYTES)
    }

    fn wants_text(&self, paths: &PathTree) -> bool {
        let Some(Some((node, _))) = self.inside.last() else { return false };
        paths.nodes[*node].targets.iter().any(|target| target.wanted == Wanted::Value)
    }

    fn absent(&self, wanted: Wanted) -> (Span, u64) {
        (if wanted == Wanted::Exists { Span::new(0, 1) } else { Span::default() }, self.record_line)
    }

    /// A record that belongs to another reader is only counted.
    fn open_record(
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

    fn open_child(&mut self, paths: &PathTree, start: &BytesStart, line: u64) -> Result<(), String> {
        let name = start.name().0;
        if self.wants_text(paths) {
            return Err(format!("<{name}> stands inside an element that is read as a value"));
        }
        let parent = self.inside.last().copied().flatten();
        let Some(node) = parent.and_then(|(parent, _)| paths.child(parent, start.local_name().as_ref()))
        else {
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
        if !wanted.attributes.is_empty() {
            for attribute in start.attributes() {
                let attribute = attribute.map_err(|cause| format!("the XML is not well-formed: {cause}"))?;
                let local_name = attribute.key.local_name();
                for (name, target) in wanted.attributes.iter().filter(|(name, _)| name == local_name.as_ref())
                {
                    let value = attribute.normalized_value(XmlVersion::Implicit1_0);
                    let from = self.text.len();
                    self.text.push_str(&value.map_err(|cause| format!("attribute {name}: {cause}"))?);
                    self.fill(target, from, line);
                }
            }
        }
        for target in &wanted.targets {
            let from = self.text.len();
            if target.wanted == Wanted::Ordinal {
                let _ = write!(self.text, "{}", self.counts[node]);
            }
            self.fill(target, from, line);
        }
        self.inside.push(Some((node, self.text.len())));
        Ok(())
    }

    /// Sets a column to the text from `from` on.
    fn fill(&mut self, target: &Target, from: usize, line: u64) {
        let span =
            if target.wanted == Wanted::Exists { Span::new(1, 2) } else { Span::new(from, self.text.len()) };
        self.current[target.column] = (span.with(Span::PRESENT), line);
    }

    fn close_element(&mut self, paths: &PathTree) {
        let Some(Some((node, from))) = self.inside.pop() else { return };
        for target in paths.nodes[node].targets.iter().filter(|target| target.wanted == Wanted::Value) {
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
