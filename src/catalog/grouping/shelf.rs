//! Keeps the catalog's listings in a temporary file while they are grouped.
//! Memory holds only how common each word and code is.

use std::{
    fs::File,
    io::{BufReader, BufWriter, Read, Seek, SeekFrom, Write},
    path::Path,
};

use super::{offer::Listing, score::Statistics};
use crate::catalog::spill::Spill;

/// A listing's offset in the file, and its length.
pub(super) type Place = (u64, u32);

pub(super) struct Stocking {
    file: BufWriter<File>,
    statistics: Statistics,
    /// The shop and name of each listing, by its codes.
    codes: Spill<(u64, u64)>,
}

impl Stocking {
    pub fn new(folder: &Path) -> std::io::Result<Self> {
        let file = BufWriter::with_capacity(1 << 16, tempfile::tempfile_in(folder)?);
        Ok(Self { file, statistics: Statistics::default(), codes: Spill::new(folder) })
    }

    pub fn add(&mut self, listing: &Listing) -> anyhow::Result<()> {
        self.statistics.count_words(listing);
        listing.codes.iter().try_for_each(|code| self.codes.add(*code, &(listing.shop, listing.name)))?;
        let bytes = postcard::to_stdvec(listing)?;
        self.file.write_all(&(bytes.len() as u32).to_le_bytes())?;
        Ok(self.file.write_all(&bytes)?)
    }

    pub fn finish(mut self) -> anyhow::Result<(Shelf, Statistics)> {
        for slice in self.codes.slices() {
            self.statistics.count_codes(slice?);
        }
        Ok((Shelf(self.file.into_inner()?), self.statistics))
    }
}

pub(super) struct Shelf(File);

impl Shelf {
    pub fn each(&self, mut visit: impl FnMut(Place, Listing) -> anyhow::Result<()>) -> anyhow::Result<()> {
        let (mut file, mut at, end) = (BufReader::with_capacity(1 << 16, &self.0), 0, self.0.metadata()?.len());
        file.rewind()?;
        while at < end {
            let mut length = [0; 4];
            file.read_exact(&mut length)?;
            let length = u32::from_le_bytes(length);
            visit((at + 4, length), read(&mut file, length)?)?;
            at += 4 + u64::from(length);
        }
        Ok(())
    }

    pub fn get(&self, (at, length): Place) -> anyhow::Result<Listing> {
        let mut file = &self.0;
        file.seek(SeekFrom::Start(at))?;
        read(file, length)
    }
}

fn read(mut from: impl Read, length: u32) -> anyhow::Result<Listing> {
    let mut bytes = vec![0; length as usize];
    from.read_exact(&mut bytes)?;
    Ok(postcard::from_bytes(&bytes)?)
}
