//! The catalog's tables: products by revision, the feed of changes, groups and vectors.
//! Staged rows are invisible until their revision is published, in one step.

use std::collections::BTreeMap;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{
    Conn, Result,
    values::{Arg, Json, any_of, args},
};
use crate::domain::{Millis, product::Product, text::Language, to_json};

/// How much of a row's hash is for its whole document. The rest is for the fields that grouping reads.
const DOCUMENT_BITS: u32 = 44;

/// A product as imported, or its removal.
pub struct Row {
    pub id: String,
    pub hash: i64,
    facets: String,
    doc: Option<String>,
}

impl Row {
    pub fn of(product: &Product) -> Self {
        let doc = to_json(product);
        let facets = format!(
            "{}\t{:?}\t{}",
            product.price.currency,
            Language::of(&product.title),
            product.leaf_category().unwrap_or("")
        );
        let named = [&product.brand, &product.model, &product.gtin, &product.description];
        let name = named.iter().fold(xxh3_64(product.title.as_bytes()), |seed, part| {
            xxh3_64_with_seed(part.as_deref().unwrap_or("").as_bytes(), seed)
        });
        let hash = (name << DOCUMENT_BITS | xxh3_64(doc.as_bytes()) >> (64 - DOCUMENT_BITS)) as i64;
        Self { id: product.id.clone(), hash, facets, doc: Some(doc) }
    }

    /// Whether an earlier row with this hash says the same about which product it is.
    pub fn names_the_same(&self, hash: i64) -> bool {
        self.hash >> DOCUMENT_BITS == hash >> DOCUMENT_BITS
    }

    pub fn removal(id: String) -> Self {
        Self { id, hash: 0, facets: String::new(), doc: None }
    }
}

/// How many of a shop's products share each "currency, language, category", joined by tabs.
pub type Facets = BTreeMap<String, u64>;

pub struct Change {
    pub seq: i64,
    pub shop: String,
    pub revision: i64,
    pub product_id: Option<String>,
}

const WITH_SALES: &str = "SELECT p.doc, (SELECT group_id FROM product_groups g WHERE g.product_id = p.id),
    (SELECT string_agg(variant_id || ' ' || counted || ' ' || sold, ' ') FROM sales s WHERE s.product_id = p.id)
    FROM live_products p WHERE p.doc IS NOT NULL AND";

impl Conn {
    /// Products with their group, and with sold units taken off their counts.
    async fn selling(&mut self, condition: &str, arguments: &[Arg<'_>]) -> Result<Vec<Product>> {
        let rows: Vec<(Json<Product>, Option<String>, Option<String>)> =
            self.all(&format!("{WITH_SALES} {condition}"), arguments).await?;
        let product = |(Json(mut product), group, sales): (Json<Product>, _, Option<String>)| {
            product.group = group;
            for [id, counted, sold] in sales.iter().flat_map(|sales| sales.split(' ')).collect::<Vec<_>>().as_chunks().0
            {
                if let Some(variant) =
                    product.variants.iter_mut().find(|v| v.id == *id && v.quantity == counted.parse().ok())
                {
                    variant.quantity = variant.quantity.map(|count| count.saturating_sub(sold.parse().unwrap_or(0)));
                    variant.in_stock = variant.in_stock.map(|listed| listed && variant.quantity != Some(0));
                }
            }
            product
        };
        Ok(rows.into_iter().map(product).collect())
    }

    pub async fn products(&mut self, ids: &[String]) -> Result<Vec<Product>> {
        let (marks, arguments) = any_of(ids);
        self.selling(&format!("p.id IN {marks}"), &arguments).await
    }

    pub async fn products_in_groups(&mut self, groups: &[String]) -> Result<Vec<Product>> {
        let (marks, arguments) = any_of(groups);
        self.selling(
            &format!("p.id IN (SELECT product_id FROM product_groups WHERE group_id IN {marks} LIMIT 200)"),
            &arguments,
        )
        .await
    }

    pub async fn products_after(&mut self, id: &str, limit: u32) -> Result<Vec<Product>> {
        self.selling("p.id > ? ORDER BY p.id LIMIT ?", args![id, limit]).await
    }

    /// The product as the shop gave it, with its revision, locked against other writers.
    pub async fn product_to_change(&mut self, id: &str) -> Result<Option<(i64, Product)>> {
        self.all::<i64>("SELECT revision FROM products WHERE id = ? FOR UPDATE", args![id]).await?;
        let row =
            self.one("SELECT revision, doc FROM live_products WHERE id = ? AND doc IS NOT NULL", args![id]).await?;
        Ok(row.map(|(revision, Json(product))| (revision, product)))
    }

    /// Changes one published product in place.
    pub async fn rewrite_product(&mut self, shop: &str, revision: i64, row: &Row) -> Result<()> {
        let sql = "UPDATE products SET hash = ?, facets = ?, doc = ? WHERE id = ? AND revision = ?";
        self.run(sql, args![row.hash, &row.facets, row.doc.as_deref(), &row.id, revision]).await?;
        self.record_change(shop, revision, Some(&row.id)).await
    }

    /// The counter's row lock makes changes commit in the order of their numbers.
    async fn record_change(&mut self, shop: &str, revision: i64, product_id: Option<&str>) -> Result<()> {
        let seq: Option<i64> =
            self.one("UPDATE catalog SET last_change = last_change + 1 RETURNING last_change", args![]).await?;
        self.run("INSERT INTO changes VALUES (?, ?, ?, ?)", args![seq.unwrap_or(0), shop, revision, product_id])
            .await
            .map(drop)
    }

    /// A new revision to stage under, and the shop's published one.
    pub async fn begin_revision(&mut self, shop: &str) -> Result<(i64, i64)> {
        self.run("INSERT INTO shops VALUES (?, 0, NULL) ON CONFLICT DO NOTHING", args![shop]).await?;
        let published = self.one("SELECT revision FROM shops WHERE name = ?", args![shop]).await?;
        let next =
            self.one("UPDATE catalog SET last_revision = last_revision + 1 RETURNING last_revision", args![]).await?;
        Ok((next.unwrap_or(0), published.unwrap_or(0)))
    }

    /// Drops some of the rows that an unfinished import left. Returns whether there were any.
    pub async fn discard_staged(&mut self, shop: &str, published: i64) -> Result<bool> {
        let sql = "DELETE FROM products WHERE (id, revision) IN (SELECT id, revision FROM products WHERE shop = ? AND revision > ? LIMIT 5000)";
        self.run(sql, args![shop, published]).await
    }

    /// The id and hash of each of a shop's products that is among `ids`.
    pub async fn hashes_of(&mut self, ids: Vec<&String>) -> Result<Vec<(String, i64)>> {
        let (marks, arguments) = any_of(ids);
        self.all(&format!("SELECT id, hash FROM live_products WHERE doc IS NOT NULL AND id IN {marks}"), &arguments)
            .await
    }

    pub async fn hashes_between(&mut self, shop: &str, from: &str, until: &str) -> Result<Vec<(String, i64)>> {
        // `shop || ''` keeps the planner on the index of ids.
        let sql = "SELECT id, hash FROM live_products WHERE doc IS NOT NULL AND id >= ? AND id < ? AND shop || '' = ?";
        self.all(sql, args![from, until, shop]).await
    }

    pub async fn stage(&mut self, shop: &str, revision: i64, rows: &[Row]) -> Result<()> {
        let rows = rows.iter().map(|row| {
            [
                (&row.id).into(),
                revision.into(),
                shop.into(),
                row.hash.into(),
                (&row.facets).into(),
                row.doc.as_deref().into(),
            ]
        });
        self.insert("INSERT INTO products VALUES {}", rows.collect()).await
    }

    /// What the shop holds once `revision` is published.
    pub async fn count_facets(&mut self, shop: &str, revision: i64) -> Result<Facets> {
        let sql = "SELECT facets, COUNT(*) FROM products p WHERE shop = ? AND revision <= ? AND facets <> ''
                   AND NOT EXISTS (SELECT 1 FROM products n WHERE n.id = p.id AND n.revision > p.revision AND n.revision <= ?) GROUP BY facets";
        let counts: Vec<(String, i64)> = self.all(sql, args![shop, revision, revision]).await?;
        Ok(counts.into_iter().map(|(facets, count)| (facets, count as u64)).collect())
    }

    pub async fn publish(&mut self, shop: &str, revision: i64, facets: &Facets, regroups: bool) -> Result<()> {
        self.run("UPDATE shops SET revision = ?, outline = ? WHERE name = ?", args![revision, to_json(facets), shop])
            .await?;
        if regroups {
            self.set_meta("groups_stale", &revision.to_string()).await?;
        }
        self.record_change(shop, revision, None).await
    }

    /// Takes one removed product out of its shop's counts.
    pub async fn uncount(&mut self, shop: &str, row: &Row) -> Result<()> {
        if let Some(Some(Json::<Facets>(mut facets))) =
            self.one("SELECT outline FROM shops WHERE name = ? FOR UPDATE", args![shop]).await?
        {
            facets.entry(row.facets.clone()).and_modify(|count| *count = count.saturating_sub(1));
            facets.retain(|_, count| *count > 0);
            self.run("UPDATE shops SET outline = ? WHERE name = ?", args![to_json(&facets), shop]).await?;
        }
        Ok(())
    }

    /// Drops the rows that `revision` replaced, among ids in a range.
    pub async fn drop_replaced(&mut self, shop: &str, revision: i64, from: &str, until: &str) -> Result<()> {
        let sql = "DELETE FROM products WHERE revision < ? AND id IN (SELECT id FROM products WHERE shop = ? AND revision = ? AND id >= ? AND id < ?)";
        self.run(sql, args![revision, shop, revision, from, until]).await.map(drop)
    }

    pub async fn shops(&mut self) -> Result<Vec<(String, Facets)>> {
        let rows: Vec<(String, Json<Facets>)> =
            self.all("SELECT name, outline FROM shops WHERE outline IS NOT NULL ORDER BY name", args![]).await?;
        Ok(rows.into_iter().map(|(name, facets)| (name, facets.0)).filter(|(_, facets)| !facets.is_empty()).collect())
    }

    pub async fn last_change(&mut self) -> Result<i64> {
        Ok(self.one("SELECT last_change FROM catalog", args![]).await?.unwrap_or(0))
    }

    pub async fn changes_between(&mut self, after: i64, last: i64) -> Result<Vec<Change>> {
        let rows = self
            .all(
                "SELECT seq, shop, revision, product_id FROM changes WHERE seq > ? AND seq <= ? ORDER BY seq",
                args![after, last],
            )
            .await?;
        Ok(rows
            .into_iter()
            .map(|(seq, shop, revision, product_id)| Change { seq, shop, revision, product_id })
            .collect())
    }

    /// The next page of what a change touched, or of the whole catalog. A removed product has no document.
    pub async fn touched(
        &mut self,
        change: Option<&Change>,
        after: &str,
        limit: u32,
    ) -> Result<Vec<(String, Option<String>)>> {
        const SELECT: &str = "SELECT id, doc FROM live_products WHERE id > ?";
        match change {
            Some(Change { product_id: Some(id), .. }) => {
                self.all(&format!("{SELECT} AND id = ?"), args![after, id]).await
            }
            Some(Change { shop, revision, .. }) => {
                self.all(
                    &format!("{SELECT} AND shop = ? AND revision = ? ORDER BY id LIMIT ?"),
                    args![after, shop, *revision, limit],
                )
                .await
            }
            None => self.all(&format!("{SELECT} ORDER BY id LIMIT ?"), args![after, limit]).await,
        }
    }

    pub async fn vectors(&mut self, ids: Vec<&String>) -> Result<Vec<(String, i64, Vec<u8>)>> {
        let (marks, arguments) = any_of(ids);
        self.all(&format!("SELECT product_id, hash, vector FROM vectors WHERE product_id IN {marks}"), &arguments).await
    }

    pub async fn save_vectors(&mut self, vectors: &[(String, i64, Vec<u8>)]) -> Result<()> {
        let rows =
            vectors.iter().map(|(id, hash, vector)| [id.into(), (*hash).into(), vector.as_slice().into()]).collect();
        self.insert("INSERT INTO vectors VALUES {} ON CONFLICT (product_id) DO UPDATE SET hash = excluded.hash, vector = excluded.vector", rows).await
    }

    pub async fn groups(&mut self) -> Result<Vec<(String, String)>> {
        self.all("SELECT product_id, group_id FROM product_groups", args![]).await
    }

    /// `None` takes a product out of its group.
    pub async fn set_groups(&mut self, groups: &[(String, Option<String>)]) -> Result<()> {
        let (marks, ids) = any_of(groups.iter().map(|(id, _)| id));
        self.run(&format!("DELETE FROM product_groups WHERE product_id IN {marks}"), &ids).await?;
        let rows = groups.iter().filter_map(|(id, group)| Some([id.into(), group.as_ref()?.into()])).collect();
        self.insert("INSERT INTO product_groups VALUES {}", rows).await
    }

    pub async fn save_import(&mut self, id: &str, doc: &str, now: Millis) -> Result<()> {
        let sql = "INSERT INTO imports VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE SET doc = excluded.doc, updated_at = excluded.updated_at";
        self.run(sql, args![id, doc, now]).await.map(drop)
    }

    pub async fn import<T: serde::de::DeserializeOwned>(&mut self, id: &str) -> Result<Option<(T, Millis)>> {
        let row = self.one("SELECT doc, updated_at FROM imports WHERE id = ?", args![id]).await?;
        Ok(row.map(|(Json(doc), updated_at)| (doc, updated_at)))
    }
}
