//! Sorts rows by product id through temporary files, a 256th of the import at a time.
//! A product's rows meet wherever they stood in the file, and SQL gets its ids in order.

use std::{
    io::{Read, Seek, Write},
    path::{Path, PathBuf},
};

use super::record::Record;
use crate::domain::digest;

const SLICES: usize = 256;
const BUFFER: usize = 32 * 1024;

/// One temporary file, with the places in it of each slice's blocks.
pub(super) struct Spill {
    folder: PathBuf,
    file: Option<std::fs::File>,
    /// Each with the bytes not yet written.
    slices: Vec<(Blocks, Vec<u8>)>,
}

/// The offset and length of each.
type Blocks = Vec<(u64, usize)>;

pub(super) struct Slice {
    /// Every id in it is at least `from` and below `until`.
    pub from: String,
    pub until: String,
    /// By product id, then in the order read.
    pub records: Vec<(String, Record)>,
}

impl Spill {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.into(), file: None, slices: vec![Default::default(); SLICES] }
    }

    pub fn add(&mut self, shop: &str, record: &Record) -> anyhow::Result<()> {
        let id = digest(&[shop, &record.key]);
        let (blocks, buffer) = &mut self.slices[usize::from_str_radix(&id[..2], 16)?];
        *buffer = postcard::to_extend(&(id, record), std::mem::take(buffer))?;
        if buffer.len() >= BUFFER {
            let file = match &mut self.file {
                Some(file) => file,
                none => none.insert(tempfile::tempfile_in(&self.folder)?),
            };
            blocks.push((file.stream_position()?, buffer.len()));
            file.write_all(buffer)?;
            buffer.clear();
        }
        Ok(())
    }

    pub fn slices(mut self) -> impl Iterator<Item = anyhow::Result<Slice>> {
        std::mem::take(&mut self.slices).into_iter().enumerate().map(move |(number, (blocks, buffer))| {
            let mut bytes = Vec::new();
            for (file, (at, length)) in self.file.iter().flat_map(|file| std::iter::repeat(file).zip(&blocks)) {
                { file }.seek(std::io::SeekFrom::Start(*at))?;
                file.take(*length as u64).read_to_end(&mut bytes)?;
            }
            bytes.extend(buffer);
            let (mut rest, mut records) = (bytes.as_slice(), Vec::<(String, Record)>::new());
            while !rest.is_empty() {
                let (record, after) = postcard::take_from_bytes(rest)?;
                records.push(record);
                rest = after;
            }
            records.sort_by_cached_key(|(id, _)| u64::from_str_radix(id, 16).unwrap_or(0));
            let until = if number + 1 < SLICES { format!("{:02x}", number + 1) } else { "g".into() };
            Ok(Slice { from: format!("{number:02x}"), until, records })
        })
    }
}
