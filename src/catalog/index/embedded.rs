//! The in-process index: keywords and vectors in one tantivy folder, shared by every process on the machine.
//! Whoever holds its lock writes; the others notice the new commit on their next search.

use std::{path::PathBuf, sync::Arc, time::SystemTime};

use async_trait::async_trait;
use parking_lot::RwLock;
use tantivy::{
    IndexSettings, IndexSortByField, IndexWriter, Order, ReloadPolicy, Searcher, TantivyDocument, TantivyError, Term,
    directory::MmapDirectory,
    query::{BooleanQuery, BoostQuery, EnableScoring, Query, TermQuery, TermSetQuery},
    schema::{FAST, Field, INDEXED, IndexRecordOption, STORED, Schema, TextFieldIndexing, TextOptions},
    store::Compressor,
};

use super::{
    Cursor, Document, Filter, Hit, Index, KeywordIndex, Recall, VectorIndex, Writer, fault,
    segment::{self, Best, Segment, Sieve},
};
use crate::{
    catalog::embedding::cosine,
    domain::{message::Fault, to_json},
};

const BODY_WEIGHT: f32 = 0.4;
/// How many of the nearest sign codes are ranked again by their whole vectors, for each result wanted.
const RESCORED: usize = 40;
/// An index up to this size has its checksums read whenever a process first opens it.
const CHECKED_DOCUMENTS: u64 = 200_000;

pub(super) struct Embedded {
    folder: PathBuf,
    view: RwLock<Option<Arc<View>>>,
}

/// One commit of the index.
struct View {
    stamp: Option<(SystemTime, u64)>,
    cursor: Option<Cursor>,
    searcher: Searcher,
    segments: Vec<Arc<Segment>>,
}

fn schema() -> Schema {
    let terms = |record| {
        TextOptions::default()
            .set_indexing_options(TextFieldIndexing::default().set_tokenizer("whitespace").set_index_option(record))
    };
    let mut schema = Schema::builder();
    schema.add_text_field("title", terms(IndexRecordOption::WithFreqs));
    schema.add_text_field("body", terms(IndexRecordOption::WithFreqs));
    schema.add_text_field("tags", terms(IndexRecordOption::Basic));
    schema.add_u64_field("id", INDEXED);
    schema.add_bytes_field("payload", STORED);
    for name in segment::COLUMNS {
        schema.add_u64_field(name, FAST);
    }
    schema.build()
}

const TITLE: Field = Field::from_field_id(0);
const BODY: Field = Field::from_field_id(1);
const TAGS: Field = Field::from_field_id(2);
const ID: Field = Field::from_field_id(3);
pub(super) const PAYLOAD: Field = Field::from_field_id(4);
const FIRST_COLUMN: u32 = 5;

impl Embedded {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, view: RwLock::default() }
    }

    fn stamp(&self) -> Option<(SystemTime, u64)> {
        let meta = std::fs::metadata(self.folder.join("meta.json")).ok()?;
        Some((meta.modified().ok()?, meta.len()))
    }

    fn open(&self) -> anyhow::Result<tantivy::Index> {
        std::fs::create_dir_all(&self.folder)?;
        // Small uncompressed blocks: a search reads a few hundred scattered documents.
        let settings = IndexSettings {
            // Short titles score highest, so with them first a search can skip most later blocks.
            sort_by_field: Some(IndexSortByField { field: "length".into(), order: Order::Asc }),
            docstore_compression: Compressor::None,
            docstore_blocksize: 1024,
            docstore_compress_dedicated_thread: false,
            ..Default::default()
        };
        Ok(tantivy::Index::builder()
            .schema(schema())
            .settings(settings)
            .open_or_create(MmapDirectory::open(&self.folder)?)?)
    }

    fn view(&self) -> anyhow::Result<Arc<View>> {
        let current =
            |view: &Option<Arc<View>>| view.clone().filter(|view| view.stamp.is_some() && view.stamp == self.stamp());
        if let Some(view) = current(&self.view.read()) {
            return Ok(view);
        }
        let mut slot = self.view.write();
        if let Some(view) = current(&slot) {
            return Ok(view);
        }
        // A second try, because a merge in another process can delete a file between our steps.
        let view = self.load(slot.as_deref()).or_else(|_| self.load(slot.as_deref())).or_else(|error| {
            tracing::warn!("the search index is damaged and will be rebuilt: {error:#}");
            std::fs::remove_dir_all(&self.folder)?;
            self.load(None)
        })?;
        Ok(slot.insert(Arc::new(view)).clone())
    }

    fn load(&self, previous: Option<&View>) -> anyhow::Result<View> {
        let index = self.open()?;
        let stamp = self.stamp();
        let metas = index.load_metas()?;
        let documents: u64 = metas.segments.iter().map(|segment| u64::from(segment.max_doc())).sum();
        anyhow::ensure!(
            previous.is_some() || documents > CHECKED_DOCUMENTS || index.validate_checksum()?.is_empty(),
            "a checksum does not match"
        );
        let searcher = index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?.searcher();
        let segment = |reader: &tantivy::SegmentReader| match previous
            .iter()
            .flat_map(|view| &view.segments)
            .find(|old| old.id == reader.segment_id())
        {
            Some(unchanged) => Ok(unchanged.clone()),
            None => Segment::open(reader).map(Arc::new),
        };
        let segments = searcher.segment_readers().iter().map(segment).collect::<tantivy::Result<_>>()?;
        Ok(View { stamp, cursor: metas.payload.and_then(|json| serde_json::from_str(&json).ok()), searcher, segments })
    }

    /// A read that fails has met damage, so the index is dropped, to be rebuilt.
    fn read<T>(&self, read: impl FnOnce(&View) -> tantivy::Result<T>) -> Result<T, Fault> {
        let view = self.view().map_err(fault)?;
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| read(&view).map_err(fault)));
        outcome
            .unwrap_or_else(|_| Err(fault("the search index is damaged")))
            .inspect_err(|_| drop(std::fs::remove_dir_all(&self.folder)))
    }
}

impl View {
    /// Runs `scan` over each segment, and fetches the best documents that it offers.
    fn collect(
        &self,
        filter: &Filter,
        limit: usize,
        mut scan: impl FnMut(&Sieve, &mut Best) -> tantivy::Result<()>,
    ) -> tantivy::Result<Vec<Hit>> {
        let (mut best, terms) = (Best::new(limit), segment::TermFilter::new(filter, &self.searcher)?);
        for (number, (reader, segment)) in self.searcher.segment_readers().iter().zip(&self.segments).enumerate() {
            scan(&Sieve::new(number, reader, segment, filter, &terms)?, &mut best)?;
        }
        best.ranked().map(|(number, doc)| self.segments[number].hit(doc)).collect()
    }
}

#[async_trait]
impl Index for Embedded {
    fn name(&self) -> &'static str {
        "embedded"
    }

    async fn cursor(&self) -> anyhow::Result<Option<Cursor>> {
        Ok(self.view()?.cursor.clone())
    }

    async fn writer(self: Arc<Self>) -> anyhow::Result<Option<Box<dyn Writer>>> {
        match self.open()?.writer_with_num_threads(1, 120_000_000) {
            Ok(writer) => Ok(Some(Box::new(EmbeddedWriter { is_empty: false, added: 0, writer, index: self }))),
            Err(TantivyError::LockFailure(..)) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }
}

#[async_trait]
impl KeywordIndex for Embedded {
    async fn frequencies(&self, terms: &[String]) -> Result<Vec<(u64, bool)>, Fault> {
        self.read(|view| {
            let count = |field, term: &str| view.searcher.doc_freq(&Term::from_field_text(field, term));
            terms
                .iter()
                .map(|term| count(TITLE, term).and_then(|titles| Ok((titles, titles > 0 || count(BODY, term)? > 0))))
                .collect()
        })
    }

    async fn respell(&self, term: &str) -> Result<Option<String>, Fault> {
        let Some(first) = term.bytes().next() else { return Ok(None) };
        self.read(|view| {
            let mut near = std::collections::BTreeMap::<String, u32>::new();
            for reader in view.searcher.segment_readers() {
                let titles = reader.inverted_index(TITLE)?;
                let mut terms = titles.terms().range().ge([first]).lt([first + 1]).into_stream()?;
                while let Some((known, info)) = terms.next() {
                    let known = std::str::from_utf8(known).unwrap_or("");
                    // One edit leaves either the second letter or the last in place.
                    let is_close = known.len().abs_diff(term.len()) <= 1
                        && (known.get(..2) == term.get(..2) || known.bytes().last() == term.bytes().last());
                    if is_close && strsim::osa_distance(known, term) == 1 {
                        *near.entry(known.into()).or_default() += info.doc_freq;
                    }
                }
            }
            Ok(near.into_iter().rev().max_by_key(|(_, count)| *count).map(|(term, _)| term))
        })
    }

    async fn search(&self, recall: &Recall<'_>) -> Result<Vec<Hit>, Fault> {
        self.read(|view| {
            if recall.terms.is_empty() {
                return view.collect(recall.filter, recall.limit, |sieve, best| {
                    sieve.scan_by(recall.sort, best);
                    Ok(())
                });
            }
            let matching = |field, term: &String| {
                Box::new(TermQuery::new(Term::from_field_text(field, term), IndexRecordOption::WithFreqs))
            };
            let clauses = recall.terms.iter().flat_map(|term| -> [Box<dyn Query>; 2] {
                [matching(TITLE, term), Box::new(BoostQuery::new(matching(BODY, term), BODY_WEIGHT))]
            });
            let weight =
                BooleanQuery::union(clauses.collect()).weight(EnableScoring::enabled_from_searcher(&view.searcher))?;
            view.collect(recall.filter, recall.limit, |sieve, best| {
                weight.for_each_pruning(best.threshold(), sieve.reader, &mut |doc, score| {
                    sieve.offer(doc, score, best);
                    best.threshold()
                })
            })
        })
    }
}

#[async_trait]
impl VectorIndex for Embedded {
    async fn nearest(&self, model: &str, vector: &[i8], filter: &Filter, limit: usize) -> Result<Vec<Hit>, Fault> {
        self.read(|view| {
            if view.cursor.as_ref().is_none_or(|cursor| cursor.model.as_deref() != Some(model)) {
                return Ok(Vec::new());
            }
            let code: Vec<u8> = segment::sign_code(vector).flat_map(u64::to_le_bytes).collect();
            let depth = (limit * RESCORED).min(100 + view.searcher.num_docs() as usize / 100).max(limit * 4);
            let hits = view.collect(filter, depth, |sieve, best| {
                sieve.scan_near(&code, best);
                Ok(())
            })?;
            let mut scored: Vec<(f32, Hit)> =
                hits.into_iter().filter_map(|hit| Some((cosine(vector, &hit.vector)?, hit))).collect();
            scored.sort_by(|a, b| b.0.total_cmp(&a.0));
            Ok(scored.into_iter().take(limit).map(|(_, hit)| hit).collect())
        })
    }
}

struct EmbeddedWriter {
    index: Arc<Embedded>,
    writer: IndexWriter,
    /// A rebuild replaces nothing, so it needs no deletes.
    is_empty: bool,
    added: u64,
}

#[async_trait]
impl Writer for EmbeddedWriter {
    async fn clear(&mut self) -> anyhow::Result<()> {
        self.is_empty = true;
        Ok(self.writer.delete_all_documents().map(drop)?)
    }

    async fn apply(&mut self, upserts: Vec<Document>, removals: Vec<u64>) -> anyhow::Result<()> {
        let stale = upserts.iter().map(|document| document.id).filter(|_| !self.is_empty).chain(removals);
        let stale: Vec<Term> = stale.map(|id| Term::from_field_u64(ID, id)).collect();
        if !stale.is_empty() {
            // One delete for the batch: each waits in memory until the commit, at over a kilobyte.
            self.writer.delete_query(Box::new(TermSetQuery::new(stale)))?;
        }
        self.added += upserts.len() as u64;
        let add = |source: Document| {
            let mut document = TantivyDocument::new();
            for (field, terms) in [(TITLE, &source.title), (BODY, &source.body), (TAGS, &source.tags)] {
                document.add_text(field, terms);
            }
            document.add_u64(ID, source.id);
            document.add_bytes(PAYLOAD, &source.payload());
            segment::columns(&source)
                .for_each(|(column, value)| document.add_u64(Field::from_field_id(FIRST_COLUMN + column), value));
            tantivy::indexer::UserOperation::Add(document)
        };
        // Batches are small because the writer's queue is bounded by their number, not their size.
        let mut upserts = upserts.into_iter().peekable();
        while upserts.peek().is_some() {
            self.writer.run(upserts.by_ref().take(4).map(add).collect::<Vec<_>>())?;
        }
        Ok(())
    }

    async fn close(mut self: Box<Self>, cursor: Option<Cursor>) -> anyhow::Result<()> {
        if let Some(cursor) = cursor {
            let mut commit = self.writer.prepare_commit()?;
            commit.set_payload(&to_json(&cursor));
            commit.commit()?;
            // File times are too coarse to tell two quick commits apart.
            self.index.view.write().iter_mut().for_each(|view| {
                *view = Arc::new(View {
                    stamp: None,
                    cursor: None,
                    searcher: view.searcher.clone(),
                    segments: view.segments.clone(),
                })
            });
            // One segment searches fastest, and merging costs no more than a write of this size just did.
            let segments = self.writer.index().searchable_segment_metas()?;
            if segments.len() > 1 && self.added * 4 > segments.iter().map(|segment| u64::from(segment.num_docs())).sum()
            {
                let _ = self.writer.merge(&segments.iter().map(|segment| segment.id()).collect::<Vec<_>>()).await;
            }
            self.writer.wait_merging_threads()?;
        }
        Ok(())
    }
}
