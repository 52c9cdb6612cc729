//! Sorts any number of records by a 64-bit hash, through a temporary file, a 256th of them at a time.
//! Records with one key meet wherever they came from, and keep the order in which they were added.

use std::{
    io::{Read, Seek, Write},
    marker::PhantomData,
    path::{Path, PathBuf},
};

use serde::{Serialize, de::DeserializeOwned};

const SLICES: usize = 256;
const BUFFER: usize = 32 * 1024;

/// One temporary file, with the places in it of each slice's blocks.
pub(super) struct Spill<T> {
    folder: PathBuf,
    file: Option<std::fs::File>,
    /// Each with the bytes not yet written.
    slices: Vec<(Blocks, Vec<u8>)>,
    holds: PhantomData<T>,
}

/// The offset and length of each.
type Blocks = Vec<(u64, usize)>;

impl<T: Serialize + DeserializeOwned> Spill<T> {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.into(), file: None, slices: vec![Default::default(); SLICES], holds: PhantomData }
    }

    pub fn add(&mut self, key: u64, record: &T) -> anyhow::Result<()> {
        let (blocks, buffer) = &mut self.slices[(key >> 56) as usize];
        *buffer = postcard::to_extend(&(key.to_le_bytes(), record), std::mem::take(buffer))?;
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

    /// The sorted records whose keys begin with each byte in turn.
    pub fn slices(mut self) -> impl Iterator<Item = anyhow::Result<Vec<(u64, T)>>> {
        std::mem::take(&mut self.slices).into_iter().map(move |(blocks, buffer)| {
            let mut bytes = Vec::new();
            for (mut file, (at, length)) in self.file.iter().flat_map(|file| std::iter::repeat(file).zip(&blocks)) {
                file.seek(std::io::SeekFrom::Start(*at))?;
                file.take(*length as u64).read_to_end(&mut bytes)?;
            }
            bytes.extend(buffer);
            let (mut rest, mut records) = (bytes.as_slice(), Vec::new());
            while !rest.is_empty() {
                let ((key, record), after) = postcard::take_from_bytes(rest)?;
                records.push((u64::from_le_bytes(key), record));
                rest = after;
            }
            records.sort_by_cached_key(|(key, _)| *key);
            Ok(records)
        })
    }
}
