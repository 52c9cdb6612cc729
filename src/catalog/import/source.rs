//! Opens a file of any supported kind as a header and a stream of rows.
//! The kind comes from the content; the separator and the header row, from where known columns appear.

use std::{
    fs::File,
    io::{BufReader, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow, bail, ensure};
use calamine::{Data, Reader};

use super::{
    Options,
    columns::{self, Format, Mapping},
    json, xml,
};
use crate::domain::{product::Product, text};

const HEADER_WITHIN: usize = 30;
pub(super) const NOT_UTF8: &str =
    "the text is not UTF-8; name its encoding with --encoding, such as windows-1252 or gb18030";

#[derive(Default)]
pub(super) struct Row {
    pub line: u64,
    pub cells: Vec<String>,
    /// Columns that the file holds as numbers, not text, so that their decimal mark is beyond doubt.
    pub numbers: Vec<usize>,
}

/// Returns whether to go on.
pub(super) type Visit<'a, T> = &'a mut dyn FnMut(T) -> anyhow::Result<bool>;

/// A record with named values, as JSON and XML have: its line, and each name, value and whether that is a number.
pub(super) type Named = (u64, Vec<(String, String, bool)>);

enum Kind {
    Delimited(u8),
    Sheet(String),
    Json,
    Export,
    Xml,
}

pub(super) struct Source {
    path: PathBuf,
    encoding: Option<&'static encoding_rs::Encoding>,
    kind: Kind,
    has_crlf: bool,
    header_line: u64,
    pub header: Vec<String>,
    pub format: Format,
    /// Every sheet that holds products.
    pub product_sheets: Vec<String>,
}

impl Source {
    /// With a `sheet`, only that one of a workbook is looked at.
    pub fn open(path: &Path, options: &Options, sheet: Option<&str>) -> anyhow::Result<Self> {
        let label = |label: &String| {
            encoding_rs::Encoding::for_label(label.as_bytes())
                .with_context(|| format!("--encoding {label} is not a known encoding"))
        };
        let encoding = options.encoding.as_ref().map(label).transpose()?;
        let mut source = Self {
            path: path.into(),
            encoding,
            kind: Kind::Json,
            has_crlf: false,
            header_line: 0,
            header: Vec::new(),
            format: Format::Table,
            product_sheets: Vec::new(),
        };
        let mut start = Vec::new();
        File::open(path)?.take(8).read_to_end(&mut start)?;
        let candidates: Vec<Kind> = if start.starts_with(b"PK\x03\x04") {
            let workbook: calamine::Xlsx<_> =
                calamine::open_workbook(path).context("this is an archive, but not an XLSX workbook")?;
            // A hidden sheet is where a shop keeps what it pays.
            let visible =
                workbook.sheets_metadata().iter().filter(|sheet| sheet.visible == calamine::SheetVisible::Visible);
            visible
                .filter(|found| sheet.is_none_or(|name| name == found.name))
                .map(|found| Kind::Sheet(found.name.clone()))
                .collect()
        } else {
            ensure!(
                !start.starts_with(b"\xd0\xcf\x11\xe0"),
                "this is an old XLS or a protected workbook; save it as XLSX or CSV"
            );
            ensure!(!start.starts_with(b"\x1f\x8b"), "this file is compressed; unpack it first");
            start.clear();
            source.text()?.take(4096).read_to_end(&mut start)?;
            source.has_crlf =
                start.iter().position(|byte| *byte == b'\n').is_some_and(|at| start[..at].ends_with(b"\r"));
            match start.trim_ascii_start().first() {
                None => bail!("the file is empty"),
                Some(b'{' | b'[') => return source.with_named_header(Kind::Json),
                Some(b'<') => {
                    source.encoding = source.encoding.or_else(|| xml::declared_encoding(&start));
                    return source.with_named_header(Kind::Xml);
                }
                _ => b",;\t|".map(Kind::Delimited).into(),
            }
        };
        let (mut best, mut failure) = (None::<((usize, usize), u64, Vec<String>, Kind)>, None);
        for kind in candidates {
            source.kind = kind;
            let (mut seen, mut header) = (0, None::<((usize, usize), u64, Vec<String>)>);
            let outcome = source.each_raw_row(&mut |row| {
                let known = columns::recognised(&row.cells, &options.map);
                let is_usable = known >= 2
                    && Mapping::new(&row.cells, Format::Table, &options.map)
                        .is_ok_and(|mapping| mapping.check().is_ok());
                let score = (known.min(2) + usize::from(is_usable), if known >= 2 { known } else { row.cells.len() });
                if header.as_ref().is_none_or(|(best, ..)| score > *best) {
                    header = Some((score, row.line, row.cells.clone()));
                }
                seen += 1;
                Ok(seen < HEADER_WITHIN && !is_usable)
            });
            failure = failure.or(outcome.err());
            if let (Kind::Sheet(name), Some(((3, _), ..))) = (&source.kind, &header) {
                source.product_sheets.push(name.clone());
            }
            if let Some((score, line, cells)) =
                header.filter(|(score, ..)| best.as_ref().is_none_or(|(best, ..)| score > best))
            {
                best = Some((score, line, cells, std::mem::replace(&mut source.kind, Kind::Json)));
            }
        }
        let (_, header_line, cells, kind) = best.ok_or_else(|| failure.unwrap_or(anyhow!("the file is empty")))?;
        Ok(Self { kind, header_line, header: cells.iter().map(|cell| text::tidy(cell)).collect(), ..source })
    }

    /// The header of JSON or XML is every name that any of its records uses.
    fn with_named_header(mut self, kind: Kind) -> anyhow::Result<Self> {
        self.kind = kind;
        if let Kind::Xml = self.kind {
            self.format = Format::Merchant;
        } else if json::is_our_export(self.text()?) {
            return Ok(Self { kind: Kind::Export, ..self });
        }
        let mut names = indexmap::IndexSet::new();
        self.each_named(&mut |(_, values)| {
            names.extend(values.into_iter().map(|(name, ..)| name));
            ensure!(names.len() <= 2000, "its records have over 2,000 different fields");
            Ok(true)
        })?;
        ensure!(!names.is_empty(), "it holds no products");
        Ok(Self { header: names.into_iter().collect(), ..self })
    }

    fn text(&self) -> anyhow::Result<impl std::io::BufRead + use<>> {
        let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
        decoder.encoding(self.encoding).utf8_passthru(true).strip_bom(true).bom_override(true);
        Ok(BufReader::with_capacity(64 * 1024, decoder.build(File::open(&self.path)?)))
    }

    pub fn is_our_export(&self) -> bool {
        matches!(self.kind, Kind::Export)
    }

    pub fn each_product(&self, mut visit: impl FnMut(u64, Product) -> anyhow::Result<bool>) -> anyhow::Result<()> {
        json::each_exported(self.text()?, &mut |(line, product)| visit(line, product))
    }

    fn each_named(&self, visit: Visit<Named>) -> anyhow::Result<()> {
        if let Kind::Xml = self.kind {
            xml::each_item(self.text()?, visit)
        } else {
            json::each_record(self.text()?, visit)
        }
    }

    /// Every row below the header that is neither empty nor the header again.
    pub fn each_row(&self, mut visit: impl FnMut(&Row) -> anyhow::Result<bool>) -> anyhow::Result<()> {
        self.each_raw_row(&mut |row| {
            if row.line <= self.header_line || row.cells == self.header { Ok(true) } else { visit(row) }
        })
    }

    fn each_raw_row(&self, visit: &mut dyn FnMut(&Row) -> anyhow::Result<bool>) -> anyhow::Result<()> {
        let visit = &mut |row: &Row| if row.cells.iter().all(|cell| cell.is_empty()) { Ok(true) } else { visit(row) };
        match &self.kind {
            Kind::Delimited(separator) => self.each_line(*separator, visit),
            Kind::Sheet(name) => self.each_sheet_row(name, visit),
            Kind::Json | Kind::Export | Kind::Xml => {
                let places: foldhash::HashMap<&String, usize> = self.header.iter().zip(0..).collect();
                self.each_named(&mut |(line, values)| {
                    let mut row = Row { line, cells: vec![String::new(); self.header.len()], numbers: Vec::new() };
                    for (at, value, is_number) in values
                        .into_iter()
                        .rev()
                        .filter_map(|(name, value, is_number)| Some((*places.get(&name)?, value, is_number)))
                    {
                        row.cells[at] = value.trim().into();
                        row.numbers.extend(is_number.then_some(at));
                    }
                    visit(&row)
                })
            }
        }
    }

    fn each_line(&self, separator: u8, visit: &mut dyn FnMut(&Row) -> anyhow::Result<bool>) -> anyhow::Result<()> {
        // A last line of our own shows whether a quotation ran on to the end of the file.
        let end_mark: &[u8] = if self.has_crlf { b"\r\n\0" } else { b"\n\0" };
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(self.text()?.chain(end_mark));
        let (mut record, mut row) = (csv::ByteRecord::new(), Row::default());
        while reader.read_byte_record(&mut record)? && record.as_slice() != b"\0" {
            // The reader's own count stands before any blank lines, and before the LF of a CRLF.
            let (start, end) = (record.position().map_or(1, csv::Position::line), reader.position().line());
            let inner_lines =
                if end > start { record.as_slice().iter().filter(|byte| **byte == b'\n').count() as u64 } else { 0 };
            row.line = (row.line + 1).max(start).max(end.saturating_sub(inner_lines + u64::from(!self.has_crlf)));
            row.cells.resize_with(record.len(), String::new);
            for (cell, bytes) in row.cells.iter_mut().zip(&record) {
                cell.clear();
                cell.push_str(std::str::from_utf8(bytes).map_err(|_| anyhow!("line {}: {NOT_UTF8}", row.line))?.trim());
            }
            let holds_rows = |cell: &String| {
                separator == b'\t'
                    && self.header.len() > 2
                    && cell.contains('\n')
                    && cell.matches('\t').count() + 1 >= self.header.len()
            };
            let runs_on = record.as_slice().ends_with(b"\n\0") || row.cells.iter().any(holds_rows);
            ensure!(!runs_on, "line {}: a quotation mark opens a cell and is never closed", row.line);
            if !visit(&row)? {
                break;
            }
        }
        Ok(())
    }

    fn each_sheet_row(&self, name: &str, visit: &mut dyn FnMut(&Row) -> anyhow::Result<bool>) -> anyhow::Result<()> {
        let mut workbook: calamine::Xlsx<_> = calamine::open_workbook(&self.path)?;
        let mut cells = workbook.worksheet_cells_reader(name)?;
        let mut row = Row::default();
        while let Some(cell) = cells.next_cell()? {
            let (line, column) = (u64::from(cell.get_position().0) + 1, cell.get_position().1 as usize);
            if line != row.line && !visit(&std::mem::replace(&mut row, Row { line, ..Row::default() }))? {
                return Ok(());
            }
            let value = Data::from(cell.get_value().clone());
            row.numbers.extend(matches!(value, Data::Float(_) | Data::Int(_)).then_some(column));
            row.cells.resize_with(row.cells.len().max(column + 1), String::new);
            row.cells[column] = match value {
                Data::DateTime(at) => {
                    let (year, month, day, hour, minute, second, _) = at.to_ymd_hms_milli();
                    format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
                        .trim_end_matches(" 00:00:00")
                        .into()
                }
                other => other.to_string().trim().into(),
            };
        }
        visit(&row).map(drop)
    }
}
