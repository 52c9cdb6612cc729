//! Ranks recalled hits by one linear score, whichever index they came from.
//! The weights were fitted on half the queries of a public relevance set; docs/benchmarks.md has the method.

use super::{
    Mode,
    wanted::{Term, Wanted},
};
use crate::{
    catalog::{embedding::cosine, index::Hit},
    domain::text,
};

/// For coverage, partial matches, adjacent pairs and cosine; BM25 has weight 1.
const HYBRID: [f32; 4] = [4.8, 2.8, 0.8, 2.2];
const KEYWORDS_ONLY: [f32; 4] = [3.3, 1.4, 0.55, 0.0];
/// What a synonym, or a term outside the title, is worth beside the word itself in the title.
const BY_SYNONYM: f32 = 0.7;
const IN_BODY: f32 = 0.6;

pub(super) struct Ranked {
    pub id: u64,
    pub score: f32,
    pub cosine: Option<f32>,
    /// How well each query term is matched, from 0 to 1.
    pub matched: Vec<f32>,
}

pub(super) fn rank(mut hits: Vec<Hit>, wanted: &Wanted, vector: Option<&[i8]>, mode: Mode) -> Vec<Ranked> {
    let terms = &wanted.terms;
    if terms.is_empty() {
        return hits.iter().map(|hit| Ranked { id: hit.id, score: 1.0, cosine: None, matched: Vec::new() }).collect();
    }
    hits.sort_by_key(|hit| hit.id);
    hits.dedup_by_key(|hit| hit.id);
    let titles: Vec<Vec<&str>> = hits.iter().map(|hit| hit.title.split_ascii_whitespace().collect()).collect();
    let mean_length = titles.iter().map(Vec::len).sum::<usize>() as f32 / titles.len() as f32;
    let bm25: Vec<f32> = titles.iter().map(|title| bm25(terms, title, mean_length)).collect();
    let best_bm25 = bm25.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
    let padded: Vec<Vec<String>> = terms
        .iter()
        .map(|term| [&term.text].into_iter().chain(&term.synonyms).map(|form| format!(" {form} ")).collect())
        .collect();
    let weights = if vector.is_some() { HYBRID } else { KEYWORDS_ONLY };
    let share = |count: f32, of: usize| count / of.max(1) as f32;
    let mut ranked: Vec<Ranked> = Vec::with_capacity(hits.len());
    for ((hit, title), bm25) in hits.iter().zip(&titles).zip(bm25) {
        let matched: Vec<f32> =
            terms.iter().zip(&padded).map(|(term, padded)| match_quality(term, padded, title, hit)).collect();
        let partial = terms
            .iter()
            .zip(&matched)
            .filter(|(term, matched)| **matched == 0.0 && title.iter().any(|other| overlaps(&term.text, other)))
            .count();
        let pairs = terms
            .windows(2)
            .filter(|pair| title.windows(2).any(|words| pair[0].is(words[0]) && pair[1].is(words[1])))
            .count();
        let cosine = vector.and_then(|vector| cosine(vector, &hit.vector));
        let features = [
            share(matched.iter().sum(), terms.len()),
            share(partial as f32, terms.len()),
            share(pairs as f32, terms.len() - 1),
            cosine.unwrap_or(0.0),
        ];
        let score = match mode {
            Mode::Vector => 1.0 + features[3],
            _ => bm25 / best_bm25 + features.iter().zip(weights).map(|(feature, weight)| feature * weight).sum::<f32>(),
        };
        ranked.push(Ranked { id: hit.id, score, cosine, matched });
    }
    ranked.sort_by(|a, b| b.score.total_cmp(&a.score));
    ranked
}

fn match_quality(term: &Term, padded: &[String], title: &[&str], hit: &Hit) -> f32 {
    // Chinese titles are indexed in pairs of characters, so one character is found inside them.
    if title.iter().any(|other| term.is(other)) || (text::is_chinese(&term.text) && hit.title.contains(&term.text)) {
        1.0
    } else if !term.synonyms.is_empty() && title.iter().any(|other| term.is_like(other)) {
        BY_SYNONYM
    } else if hit.body.len() > 2 && padded.iter().any(|form| hit.body.contains(form)) {
        IN_BODY
    } else {
        0.0
    }
}

fn bm25(terms: &[Term], title: &[&str], mean_length: f32) -> f32 {
    const K1: f32 = 1.2;
    const B: f32 = 0.75;
    let norm = K1 * (1.0 - B + B * title.len() as f32 / mean_length.max(1.0));
    let weight = |term: &Term| {
        let count = title.iter().filter(|other| term.is(other)).count() as f32;
        term.idf * count * (K1 + 1.0) / (count + norm)
    };
    terms.iter().map(weight).sum()
}

/// One word starts or ends the other: "splash" and "backsplash".
fn overlaps(a: &str, b: &str) -> bool {
    let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    short.len() >= 3 && !text::is_number(short) && (long.starts_with(short) || long.ends_with(short))
}
