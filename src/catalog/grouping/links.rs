//! Finds and scores the pairs of offers that may be one product.
//! Only listings that share a key are compared, a block at a time, so time is linear and memory small.

use std::{cell::OnceCell, path::Path};

use foldhash::HashSet;

use super::{
    offer::{Listing, Offer, key},
    score::{MARGIN, Statistics, THRESHOLD, score},
    shelf::{Place, Shelf},
};
use crate::catalog::spill::Spill;

/// A key that more offers than this share tells nothing, and would cost their square.
pub(super) const MAX_BLOCK: usize = 30;
const RARE_KEYS: usize = 6;
/// A crowd on one barcode is chained instead, each to this many, since each link there is certain.
const CHAIN: usize = 8;

pub(super) struct Link {
    pub value: f32,
    pub a: Side,
    pub b: Side,
}

pub(super) struct Side {
    pub place: Place,
    pub shop: u32,
    /// A hash of its brand, title and model.
    pub text: u32,
}

/// A barcode, a name, a model code or one of the rarest words.
fn keys(listing: &Listing, statistics: &Statistics) -> Vec<u64> {
    let counted = listing.tokens.iter().map(|token| (statistics.count(*token), *token));
    let mut rare: Vec<(u32, u64)> = counted.filter(|(count, _)| (2..=MAX_BLOCK as u32 * 20).contains(count)).collect();
    rare.sort_unstable();
    let mut keys: Vec<u64> =
        rare.iter().take(RARE_KEYS).map(|(_, token)| *token).chain(listing.keys.iter().copied()).collect();
    keys.sort_unstable();
    keys.dedup();
    keys
}

/// Every link strong enough to join two offers, or to cast doubt on one that does.
pub(super) fn find(shelf: &Shelf, statistics: &Statistics, folder: &Path) -> anyhow::Result<Vec<Link>> {
    let mut keyed = Spill::<(Place, u32)>::new(folder);
    shelf.each(|place, listing| {
        keys(&listing, statistics).into_iter().try_for_each(|key| keyed.add(key, &(place, listing.shop as u32)))
    })?;
    let (mut links, mut crowded) = (Vec::new(), HashSet::default());
    for slice in keyed.slices() {
        for block in slice?.chunk_by(|a, b| a.0 == b.0) {
            let (shared, (first, shop)) = block[0];
            let is_crowd = block.len() > MAX_BLOCK;
            crowded.extend(is_crowd.then_some(shared));
            if block.iter().all(|(_, (_, other))| *other == shop) || (is_crowd && shelf.get(first)?.gtin != shared) {
                continue;
            }
            let listings = block.iter().map(|(_, (place, _))| shelf.get(*place)).collect::<Result<Vec<_>, _>>()?;
            // A pair with several keys in common is scored under the lowest that has a block.
            let earlier =
                |listing| keys(listing, statistics).into_iter().filter(|key| *key < shared && !crowded.contains(key));
            let earlier: Vec<Vec<u64>> = listings.iter().map(|listing| earlier(listing).collect()).collect();
            let offers: Vec<OnceCell<Offer>> = listings.iter().map(|_| OnceCell::new()).collect();
            let offer = |at: usize| offers[at].get_or_init(|| Offer::new(&listings[at]));
            let side =
                |at: usize| Side { place: block[at].1.0, shop: block[at].1.1, text: key(0, &offer(at).text) as u32 };
            let reach = if is_crowd { CHAIN } else { MAX_BLOCK };
            for (a, b) in (0..block.len()).flat_map(|a| (a + 1..block.len()).take(reach).map(move |b| (a, b))) {
                if listings[a].shop != listings[b].shop
                    && !earlier[a].iter().any(|key| earlier[b].contains(key))
                    && statistics.may_match(&listings[a], &listings[b])
                    && let Some(value) =
                        score(offer(a), offer(b), statistics).filter(|value| *value > THRESHOLD - MARGIN)
                {
                    links.push(Link { value, a: side(a), b: side(b) });
                }
            }
        }
    }
    Ok(links)
}
