//! Groups the offers of one product across shops: by barcode, by brand and model, then by text.
//! A wrong "same product" is worse than a missed one, so two offers join only as each other's clear best match.

mod links;
mod offer;
mod score;
mod shelf;

use std::collections::BTreeMap;

use foldhash::HashMap;

use self::{
    links::{Link, MAX_BLOCK, Side},
    offer::{Listing, Offer},
    score::{MARGIN, SURE, THRESHOLD, conflict},
    shelf::{Place, Shelf, Stocking},
};
use super::Catalog;

impl Catalog {
    /// Brings the groups up to the last import.
    pub(super) async fn regroup(&self) -> anyhow::Result<()> {
        let lock = self.store.lock("groups").await?;
        let outcome = async {
            let mut db = self.store.read().await?;
            let (wanted, done) = (db.meta("groups_stale").await?, db.meta("groups_done").await?);
            let Some(wanted) = wanted.filter(|wanted| Some(wanted) != done.as_ref()) else { return Ok(()) };
            let mut stocking = Stocking::new(&self.settings.data_dir)?;
            let mut after = (db.shops().await?.len() > 1).then(String::new);
            while let Some(last) = after {
                let page = db.touched(None, &last, 2000).await?;
                for doc in page.iter().flat_map(|(_, doc)| doc) {
                    stocking.add(&Listing::read(doc)?)?;
                }
                after = page.last().map(|(id, _)| id.clone());
            }
            let (shelf, statistics) = stocking.finish()?;
            let links = links::find(&shelf, &statistics, &self.settings.data_dir)?;
            let mut changes: BTreeMap<String, Option<String>> = BTreeMap::new();
            for members in group(links, &shelf)? {
                let ids = members.iter().map(|place| Ok(shelf.get(*place)?.id)).collect::<anyhow::Result<Vec<_>>>()?;
                let name = ids.iter().min().map(|id| format!("g{id}"));
                changes.extend(ids.into_iter().map(|id| (id, name.clone())));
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

/// The members of each group.
fn group(mut links: Vec<Link>, shelf: &Shelf) -> anyhow::Result<Vec<Vec<Place>>> {
    links.sort_by(|x, y| y.value.total_cmp(&x.value).then((x.a.place, x.b.place).cmp(&(y.a.place, y.b.place))));

    // For an offer and another shop: the text of its best partner there, and the best score of any other product there.
    let mut standings: HashMap<(Place, u32), (u32, f32)> = HashMap::default();
    for Link { value, a, b } in &links {
        for (ours, theirs) in [(a, b), (b, a)] {
            let (best, runner_up) = standings.entry((ours.place, theirs.shop)).or_insert((theirs.text, -SURE));
            if *best != theirs.text {
                *runner_up = runner_up.max(*value);
            }
        }
    }
    let is_clear_best = |value: f32, ours: &Side, theirs: &Side| {
        let (best, runner_up) = standings[&(ours.place, theirs.shop)];
        best == theirs.text && value - runner_up >= MARGIN
    };

    let mut label: HashMap<Place, Place> = HashMap::default();
    let mut members: HashMap<Place, Vec<Place>> = HashMap::default();
    for Link { value, a, b } in links.into_iter().take_while(|link| link.value >= THRESHOLD) {
        let [x, y] = [a.place, b.place].map(|place| *label.get(&place).unwrap_or(&place));
        let is_sure = value >= SURE;
        if x == y || !(is_sure || (is_clear_best(value, &a, &b) && is_clear_best(value, &b, &a))) {
            continue;
        }
        let [ours, theirs] = [x, y].map(|group| members.get(&group).cloned().unwrap_or(vec![group]));
        if value < 2.0 * SURE && ours.len() + theirs.len() > 2 && clash(&ours, &theirs, is_sure, shelf)? {
            continue;
        }
        label.extend(theirs.iter().map(|place| (*place, x)));
        members.remove(&y);
        members.insert(x, [ours, theirs].concat());
    }
    Ok(members.into_values().collect())
}

/// A vague offer must not bridge two that conflict, nor two that one shop tells apart.
fn clash(ours: &[Place], theirs: &[Place], is_sure: bool, shelf: &Shelf) -> anyhow::Result<bool> {
    let load =
        |places: &[Place]| places.iter().take(MAX_BLOCK).map(|place| shelf.get(*place)).collect::<Result<Vec<_>, _>>();
    let listings = [load(ours)?, load(theirs)?];
    let [ours, theirs] =
        listings.each_ref().map(|side| side.iter().map(|one| (one.shop, Offer::new(one))).collect::<Vec<_>>());
    Ok(ours.iter().any(|(shop, p)| {
        theirs.iter().any(|(other, q)| conflict(p, q) || (!is_sure && shop == other && p.text != q.text))
    }))
}
