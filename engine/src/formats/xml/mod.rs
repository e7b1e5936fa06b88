//! `read_xml`: a row for each record element, with columns picked by path.
//!
//! An absent element or attribute is NULL, and an empty one is empty text. Only the five predefined
//! entities and character references are expanded.

mod paths;
mod rows;

use std::io::{self, BufRead, Read, Take};
use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use quick_xml::Reader;
use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::{BytesRef, BytesStart, Event};

use super::cells::Fields;
use super::convert::Converter;
use super::file_source::Format;
use super::lines::count_line_ends;
use super::options::Options;
use super::recipe::Reading;
use super::records::quote;
use super::text::{MAX_RECORD_BYTES, TextFile, TextReader, Unmarked};
use crate::common::{Error, Request, Result};
use paths::{PathTree, RECORD, local_name};
use rows::Rows;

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
    /// Where each of them starts there.
    starts: Vec<usize>,
    /// The last event was a tag, so no markup has begun since.
    follows_tag: bool,
    roots: usize,
    /// The first element below the root.
    first_child: Option<String>,
    done: bool,
    rows: Rows,
}

impl Format for Xml {
    const COLUMNS_EXAMPLE: &str = "id INT PATH @id, city VARCHAR PATH address/city";
    /// A reader must parse all that lies before its range, so sharing one file pays only if it is large.
    const LEAST_SHARE: u64 = 16 * 1024 * 1024;
    const MOST_SHARES: u64 = 4;
    const READING: Reading = Reading::Xml;
    const HAS_LINES: bool = false;
    type Cursor = Cursor;

    fn new(options: &mut Options, converter: Converter) -> Result<Self> {
        let record = options.required_text("record", "order")?;
        let repeat = options.text("repeat")?;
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
        let rows = Rows::new(&self.paths, self.unindents);
        let path = file.path.clone();
        let (event, open, starts, follows_tag, roots, first_child, done) = Default::default();
        Ok(Cursor {
            path,
            reader,
            event,
            range,
            line: 1,
            open,
            starts,
            follows_tag,
            roots,
            first_child,
            done,
            rows,
        })
    }

    fn next_batch(&self, cursor: &mut Cursor, request: &Request) -> Result<Option<RecordBatch>> {
        cursor.rows.start_batch();
        while !cursor.done && !cursor.rows.is_full() {
            if cursor.follows_tag && !cursor.rows.wants_text(&self.paths) {
                cursor
                    .skip_indent()
                    .map_err(|cause| Error::input(&cursor.path, cursor.line, None, cause.to_string()))?;
            }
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

impl Cursor {
    /// Passes over white space up to the next tag. It would make up half of the events.
    fn skip_indent(&mut self) -> io::Result<()> {
        let mut stream = self.reader.stream();
        let ahead = stream.fill_buf()?;
        let (mut line_ends, mut before) = (0, 0);
        for (length, &byte) in ahead.iter().enumerate() {
            match byte {
                b'<' => {
                    self.line += line_ends;
                    stream.consume(length);
                    break;
                }
                b' ' | b'\t' => {}
                b'\r' | b'\n' => line_ends += u64::from([before, byte] != *b"\r\n"),
                _ => break,
            }
            before = byte;
        }
        Ok(())
    }
}

impl Xml {
    /// An attribute that is left out would have the value that the document declares for it.
    fn refuse_defaults(&self, declarations: &str) -> Result<(), String> {
        let lists = declarations.split("<!ATTLIST").skip(1).filter_map(|rest| rest.split('>').next());
        let words: Vec<_> =
            lists.filter(|list| list.contains(['"', '\''])).flat_map(str::split_whitespace).collect();
        let mut wanted =
            self.paths.nodes.iter().flat_map(|node| &node.attributes).map(|(name, _)| local_name(name));
        match wanted.find(|name| words.iter().any(|word| local_name(word) == *name)) {
            Some(name) => Err(format!(
                "the document may declare a default for attribute {name}, and none is applied; xmllint --dtdattr writes them out"
            )),
            None => Ok(()),
        }
    }

    fn read_event(&self, cursor: &mut Cursor) -> Result<(), String> {
        let Cursor {
            reader,
            event,
            range,
            line,
            open,
            starts,
            follows_tag,
            roots,
            first_child,
            done,
            rows,
            ..
        } = cursor;
        let offset = reader.buffer_position();
        event.clear();
        // The limit keeps one endless tag or text from filling the memory.
        reader.get_mut().set_limit(MAX_RECORD_BYTES as u64);
        let mut open_element = |start: &BytesStart, rows: &mut Rows, open: &str| {
            *roots += usize::from(open.is_empty());
            if *roots > 1 {
                return Err(format!("<{}> is a second root element", start.name().0));
            }
            if rows.is_within_record() {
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
        *follows_tag = matches!(read, Ok(Event::Start(_) | Event::Empty(_) | Event::End(_)));
        // By reference, since a copy of what has only just been written would wait for it.
        match read.as_ref().map_err(describe)? {
            Event::Start(_) if starts.len() == MAX_DEPTH => {
                return Err(format!("elements are nested deeper than the limit of {MAX_DEPTH}"));
            }
            Event::Start(start) => {
                open_element(start, rows, open)?;
                starts.push(open.len());
                open.push('/');
                open.push_str(start.name().0);
            }
            Event::Empty(start) => {
                open_element(start, rows, open)?;
                rows.close_element(&self.paths);
            }
            Event::End(_) => {
                open.truncate(starts.pop().unwrap_or(0));
                rows.close_element(&self.paths);
            }
            Event::Text(text) if open.is_empty() && !text.trim().is_empty() => {
                return Err(format!("the text {} is outside the root element", quote(text.trim())));
            }
            Event::Text(text) if rows.wants_text(&self.paths) => rows.text.push_str(&text.xml10_content()),
            Event::CData(text) if rows.wants_text(&self.paths) => rows.text.push_str(&text.xml10_content()),
            Event::GeneralRef(entity) if rows.wants_text(&self.paths) => expand(entity, &mut rows.text)?,
            // It may stand for elements.
            Event::GeneralRef(entity) if rows.heeds_elements() => expand(entity, &mut String::new())?,
            Event::DocType(declarations) => self.refuse_defaults(declarations)?,
            Event::Eof if *roots == 0 => return Err("the file has no root element".into()),
            Event::Eof if !open.is_empty() => {
                return Err(format!("the file is truncated: it ends inside {open}"));
            }
            Event::Eof => match first_child {
                Some(other) if !rows.has_met_record() => {
                    let record = &self.paths.nodes[RECORD].name;
                    return Err(format!("the file has elements such as <{other}>, but no record <{record}>"));
                }
                _ => *done = true,
            },
            _ => {}
        }
        if event.iter().any(|&byte| byte <= b'\r') {
            *line += count_line_ends(event);
        }
        if rows.text.len().max(open.len()) > 2 * MAX_RECORD_BYTES { Err(too_long()) } else { Ok(()) }
    }
}

fn describe(cause: &quick_xml::Error) -> String {
    match cause {
        quick_xml::Error::Io(cause) => cause.to_string(),
        quick_xml::Error::Encoding(_) => {
            "the text is not valid UTF-8; declare its encoding, or give the option encoding".into()
        }
        cause => format!("the XML is not well-formed: {cause}"),
    }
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
