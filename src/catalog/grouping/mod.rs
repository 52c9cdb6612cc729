//! Groups the offers of one product across shops: by barcode, by brand and model, then by text.
//! A wrong "same product" is worse than a missed one, so two offers join only as each other's clear best match.

mod offer;
mod score;

use std::{cell::OnceCell, collections::BTreeMap};

use foldhash::HashMap;

use self::{
    offer::{Listing, Offer},
    score::{MARGIN, SURE, Statistics, THRESHOLD, conflict, score},
};
use super::Catalog;

/// A key that more offers than this share tells nothing, and would cost their square.
const MAX_BLOCK: usize = 30;
const RARE_KEYS: usize = 6;

impl Catalog {
    /// Brings the groups up to the last import.
    pub(super) async fn regroup(&self) -> anyhow::Result<()> {
        let lock = self.store.lock("groups").await?;
        let outcome = async {
            let mut db = self.store.read().await?;
            let (wanted, done) = (db.meta("groups_stale").await?, db.meta("groups_done").await?);
            let Some(wanted) = wanted.filter(|wanted| Some(wanted) != done.as_ref()) else { return Ok(()) };
            let mut listings: Vec<Listing> = Vec::new();
            let mut after = (db.shops().await?.len() > 1).then(String::new);
            while let Some(last) = after {
                let page = db.touched(None, &last, 2000).await?;
                for doc in page.iter().flat_map(|(_, doc)| doc) {
                    listings.push(Listing::read(doc)?);
                }
                after = page.last().map(|(id, _)| id.clone());
            }
            let mut changes: BTreeMap<String, Option<String>> = BTreeMap::new();
            for members in group(&listings) {
                let name = members.iter().map(|at| &listings[*at].id).min().map(|id| format!("g{id}"));
                changes.extend(members.iter().map(|at| (listings[*at].id.clone(), name.clone())));
            }
            for (id, old) in db.groups().await? {
                if changes.entry(id.clone()).or_default().as_ref() == Some(&old) {
                    changes.remove(&id);
                }
            }
            drop(db);
            for changes in Vec::from_iter(changes).chunks(2048) {
                let mut db = lock.write().await?;
                db.set_groups(changes).await?;
                db.commit().await?;
            }
            anyhow::Ok(self.store.set_meta("groups_done", &wanted).await?)
        };
        outcome.await.and(lock.release().await.map_err(Into::into))
    }
}

/// Pairs from different shops that share a barcode, a name, a model code or one of their rarest words.
fn candidates(listings: &[Listing], statistics: &Statistics) -> Vec<(u32, u32)> {
    let mut keyed: Vec<(u64, u32)> = Vec::new();
    for (listing, at) in listings.iter().zip(0..) {
        let mut rare: Vec<(u32, u64)> = listing
            .tokens
            .iter()
            .map(|token| (statistics.count(*token), *token))
            .filter(|(count, _)| (2..=MAX_BLOCK as u32 * 20).contains(count))
            .collect();
        rare.sort_unstable();
        keyed.extend(
            rare.iter()
                .take(RARE_KEYS)
                .map(|(_, token)| *token)
                .chain(listing.keys.iter().copied())
                .map(|key| (key, at)),
        );
    }
    keyed.sort_unstable();
    keyed.dedup();
    let mut pairs = Vec::new();
    for block in keyed.chunk_by(|a, b| a.0 == b.0) {
        // A crowd on one barcode is chained instead, since each link there is certain.
        let reach = if block.len() <= MAX_BLOCK {
            MAX_BLOCK
        } else {
            usize::from(listings[block[0].1 as usize].gtin == block[0].0) * 8
        };
        for (place, (_, a)) in block.iter().enumerate() {
            pairs.extend(
                block[place + 1..]
                    .iter()
                    .take(reach)
                    .map(|(_, b)| (*a, *b))
                    .filter(|(a, b)| listings[*a as usize].shop != listings[*b as usize].shop),
            );
        }
    }
    pairs.sort_unstable();
    pairs.dedup();
    pairs
}

/// The positions of each group's members.
fn group(listings: &[Listing]) -> Vec<Vec<usize>> {
    let statistics = Statistics::of(listings);
    let prepared: Vec<OnceCell<Box<Offer>>> = listings.iter().map(|_| OnceCell::new()).collect();
    let offer = |at: usize| &**prepared[at].get_or_init(|| Box::new(Offer::new(&listings[at])));
    let scored = candidates(listings, &statistics)
        .into_iter()
        .map(|(a, b)| (a as usize, b as usize))
        .filter(|(a, b)| statistics.may_match(&listings[*a], &listings[*b]));
    let mut links: Vec<(f32, usize, usize)> =
        scored.filter_map(|(a, b)| score(offer(a), offer(b), &statistics).map(|value| (value, a, b))).collect();
    links.sort_by(|a, b| b.0.total_cmp(&a.0));

    // For an offer and another shop: its best partner there, and the best score of any other product there.
    let mut standings: HashMap<(usize, u64), (usize, f32)> = HashMap::default();
    for (value, ours, theirs) in links.iter().flat_map(|(value, a, b)| [(*value, *a, *b), (*value, *b, *a)]) {
        let (best, runner_up) = standings.entry((ours, listings[theirs].shop)).or_insert((theirs, -SURE));
        if offer(*best).text != offer(theirs).text {
            *runner_up = runner_up.max(value);
        }
    }
    let is_clear_best = |value: f32, ours: usize, theirs: usize| {
        let (best, runner_up) = standings[&(ours, listings[theirs].shop)];
        offer(best).text == offer(theirs).text && value - runner_up >= MARGIN
    };
    let mut label: HashMap<usize, usize> = HashMap::default();
    let mut members: HashMap<usize, Vec<usize>> = HashMap::default();
    for (value, a, b) in links.into_iter().take_while(|(value, ..)| *value >= THRESHOLD) {
        let [x, y] = [a, b].map(|at| *label.get(&at).unwrap_or(&at));
        let is_sure = value >= SURE;
        if x == y || !(is_sure || (is_clear_best(value, a, b) && is_clear_best(value, b, a))) {
            continue;
        }
        let [ours, theirs] = [x, y].map(|group| members.get(&group).cloned().unwrap_or(vec![group]));
        // A vague offer must not bridge two that conflict, nor two that one shop tells apart.
        let clash = |p: usize, q: usize| {
            conflict(offer(p), offer(q))
                || (!is_sure && listings[p].shop == listings[q].shop && offer(p).text != offer(q).text)
        };
        if value < 2.0 * SURE
            && ours.iter().take(MAX_BLOCK).any(|p| theirs.iter().take(MAX_BLOCK).any(|q| clash(*p, *q)))
        {
            continue;
        }
        label.extend(theirs.iter().map(|at| (*at, x)));
        members.remove(&y);
        members.insert(x, [ours, theirs].concat());
    }
    members.into_values().collect()
}
