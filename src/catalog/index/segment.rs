//! Scans one segment of the embedded index under a filter.
//! Vectors are searched by the Hamming distance of their sign bits, which is exact about filters and needs no graph.

use std::{
    cmp::Reverse,
    collections::BinaryHeap,
    sync::{Arc, OnceLock},
};

use simsimd::BinarySimilarity;
use tantivy::{
    DocId, Searcher, SegmentReader, TantivyDocument, TantivyError, Term,
    columnar::{Column, ColumnValues},
    index::SegmentId,
    query::{BooleanQuery, EnableScoring, Occur, Query, TermQuery, Weight},
    schema::{IndexRecordOption, Schema, Value},
    store::StoreReader,
};

use super::{Document, Filter, Hit, document::Clause, embedded::PAYLOAD};
use crate::domain::tool::Sort;

pub(super) const COLUMNS: [&str; 8] =
    ["currency", "low", "high", "price_rank", "rating", "rating_rank", "length", "code"];

/// Positive floats order as their bits do.
fn ordered(value: f64) -> u64 {
    (value as f32).to_bits().into()
}

/// A document's values, by position in `COLUMNS`.
pub(super) fn columns(document: &Document) -> impl Iterator<Item = (u32, u64)> {
    let Document { low, high, price_rank, rating, rating_rank, .. } = *document;
    let single = [
        document.currency.number().into(),
        low as u64,
        high as u64,
        ordered(price_rank),
        ordered(rating),
        ordered(rating_rank),
        document.title.split(' ').count() as u64,
    ];
    (0..).zip(single).chain(sign_code(&document.vector).map(move |word| (single.len() as u32, word)))
}

pub(super) fn sign_code(vector: &[i8]) -> impl Iterator<Item = u64> {
    vector.chunks(64).map(|values| values.iter().fold(0, |word, value| word << 1 | u64::from(*value > 0)))
}

type Values = Arc<dyn ColumnValues<u64>>;

pub(super) struct Segment {
    pub id: SegmentId,
    store: StoreReader,
    currency: Values,
    low: Values,
    high: Values,
    price_rank: Values,
    rating: Values,
    rating_rank: Values,
    code: Column<u64>,
    /// Every document's sign code, end to end; read on the first vector search.
    codes: OnceLock<Vec<u8>>,
}

impl Segment {
    pub fn open(reader: &SegmentReader) -> tantivy::Result<Self> {
        let column = |name| Ok::<_, TantivyError>(reader.fast_fields().u64(name)?.first_or_default_col(0));
        Ok(Self {
            id: reader.segment_id(),
            store: reader.get_store_reader(0)?,
            currency: column("currency")?,
            low: column("low")?,
            high: column("high")?,
            price_rank: column("price_rank")?,
            rating: column("rating")?,
            rating_rank: column("rating_rank")?,
            code: reader.fast_fields().u64("code")?,
            codes: OnceLock::new(),
        })
    }

    pub fn hit(&self, doc: DocId) -> tantivy::Result<Hit> {
        let document: TantivyDocument = self.store.get(doc)?;
        let hit = document.get_first(PAYLOAD).and_then(|payload| Hit::from_payload(payload.as_bytes()?));
        hit.ok_or_else(|| TantivyError::InternalError("a stored document is damaged".into()))
    }
}

/// The highest-scoring documents so far.
pub(super) struct Best {
    limit: usize,
    heap: BinaryHeap<Reverse<(u32, Reverse<Place>)>>,
}

/// A segment's number, and a document in it.
type Place = (usize, DocId);

impl Best {
    pub fn new(limit: usize) -> Self {
        Self { limit: limit.max(1), heap: BinaryHeap::with_capacity(limit + 1) }
    }

    /// The score to beat. Scores are above zero.
    pub fn threshold(&self) -> f32 {
        self.heap.peek().filter(|_| self.heap.len() >= self.limit).map_or(0.0, |worst| f32::from_bits(worst.0.0))
    }

    /// Each document with its segment's number, best first.
    pub fn ranked(self) -> impl Iterator<Item = (usize, DocId)> {
        self.heap.into_sorted_vec().into_iter().map(|entry| entry.0.1.0)
    }
}

/// The part of a filter that posting lists answer.
pub(super) struct TermFilter {
    must: Option<Box<dyn Weight>>,
    must_not: Option<Box<dyn Weight>>,
}

fn query(clause: Clause, schema: &Schema) -> tantivy::Result<Box<dyn Query>> {
    let joined = |clauses: Vec<(Occur, Clause)>| -> tantivy::Result<Box<dyn Query>> {
        let clauses = clauses.into_iter().map(|(occur, clause)| Ok((occur, query(clause, schema)?)));
        Ok(Box::new(BooleanQuery::new(clauses.collect::<tantivy::Result<_>>()?)))
    };
    match clause {
        Clause::Term(field, term) => Ok(Box::new(TermQuery::new(
            Term::from_field_text(schema.get_field(field)?, &term),
            IndexRecordOption::Basic,
        ))),
        Clause::All(clauses) => joined(clauses.into_iter().map(|clause| (Occur::Must, clause)).collect()),
        Clause::Any(clauses) => joined(clauses.into_iter().map(|clause| (Occur::Should, clause)).collect()),
        Clause::Unless(wanted, unwanted) => joined(vec![(Occur::Must, *wanted), (Occur::MustNot, *unwanted)]),
    }
}

impl TermFilter {
    pub fn new(filter: &Filter, searcher: &Searcher) -> tantivy::Result<Self> {
        let (must, must_not) = filter.clauses();
        let weight = |clauses: Vec<Clause>, join: fn(Vec<Clause>) -> Clause| match clauses.is_empty() {
            true => Ok(None),
            false => query(join(clauses), searcher.schema())?
                .weight(EnableScoring::disabled_from_searcher(searcher))
                .map(Some),
        };
        Ok(Self { must: weight(must, Clause::All)?, must_not: weight(must_not, Clause::Any)? })
    }
}

/// A filter, ready for one segment.
pub(super) struct Sieve<'a> {
    number: usize,
    pub reader: &'a SegmentReader,
    segment: &'a Segment,
    filter: &'a Filter,
    must: Option<Vec<u64>>,
    must_not: Option<Vec<u64>>,
}

impl<'a> Sieve<'a> {
    pub fn new(
        number: usize,
        reader: &'a SegmentReader,
        segment: &'a Segment,
        filter: &'a Filter,
        terms: &TermFilter,
    ) -> tantivy::Result<Self> {
        let bits = |weight: &dyn Weight| {
            let mut bits = vec![0_u64; reader.max_doc().div_ceil(64) as usize];
            weight
                .for_each_no_score(reader, &mut |docs| {
                    docs.iter().for_each(|doc| bits[*doc as usize / 64] |= 1 << (doc % 64))
                })
                .map(|()| bits)
        };
        let (must, must_not) =
            (terms.must.as_deref().map(bits).transpose()?, terms.must_not.as_deref().map(bits).transpose()?);
        Ok(Self { number, reader, segment, filter, must, must_not })
    }

    fn has_terms(&self, doc: DocId) -> bool {
        let has = |bits: &Vec<u64>| bits[doc as usize / 64] >> (doc % 64) & 1 == 1;
        self.must.as_ref().is_none_or(has) && !self.must_not.as_ref().is_some_and(has)
    }

    fn passes(&self, doc: DocId) -> bool {
        let Segment { currency, low, high, rating, .. } = self.segment;
        let in_range = |ranges: &Vec<super::PriceRange>| {
            let low = low.get_val(doc) as i64;
            ranges.iter().any(|range| {
                low <= range.most
                    && high.get_val(doc) as i64 >= range.least
                    && u64::from(range.currency.number()) == currency.get_val(doc)
            })
        };
        self.has_terms(doc)
            && self.filter.prices.as_ref().is_none_or(in_range)
            && self.filter.min_rating.is_none_or(|least| rating.get_val(doc) >= ordered(least))
            && !self.reader.is_deleted(doc)
    }

    /// The filter is asked only about documents good enough to matter.
    #[inline]
    pub fn offer(&self, doc: DocId, score: f32, best: &mut Best) {
        if score > best.threshold() && self.passes(doc) {
            best.heap.push(Reverse((score.to_bits(), Reverse((self.number, doc)))));
            if best.heap.len() > best.limit {
                best.heap.pop();
            }
        }
    }

    pub fn scan_by(&self, sort: Option<Sort>, best: &mut Best) {
        let value = |column: &Values, doc| f32::from_bits(column.get_val(doc) as u32).max(f32::MIN_POSITIVE);
        for doc in (0..self.reader.max_doc()).filter(|doc| self.has_terms(*doc)) {
            let score = match sort {
                Some(Sort::PriceAsc) => value(&self.segment.price_rank, doc).recip(),
                Some(Sort::PriceDesc) => value(&self.segment.price_rank, doc),
                Some(Sort::Rating) => value(&self.segment.rating_rank, doc),
                None if best.threshold() > 0.0 => return,
                None => 1.0,
            };
            self.offer(doc, score, best);
        }
    }

    pub fn scan_near(&self, code: &[u8], best: &mut Best) {
        let codes = self.segment.codes.get_or_init(|| {
            let mut codes = Vec::with_capacity(self.reader.max_doc() as usize * code.len());
            for doc in 0..self.reader.max_doc() {
                codes.extend(self.segment.code.values_for_doc(doc).flat_map(u64::to_le_bytes));
                codes.resize((doc as usize + 1) * code.len(), 0);
            }
            codes
        });
        let bits = code.len() as f32 * 8.0;
        for (doc, other) in (0..self.reader.max_doc()).zip(codes.chunks_exact(code.len().max(1))) {
            self.offer(doc, u8::hamming(code, other).map_or(0.0, |distance| bits - distance as f32), best);
        }
    }
}
