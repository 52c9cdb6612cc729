//! Fills a comparison table from the catalog.
//! Rows on which the products differ come first.

use indexmap::IndexMap;

use crate::domain::{event::ComparisonRow, product::Card, text::Language};

const MAX_ROWS: usize = 30;

pub(super) fn rows(cards: &[Card], language: Language) -> Vec<ComparisonRow> {
    let mut table: IndexMap<String, ComparisonRow> = IndexMap::new();
    for (column, card) in cards.iter().enumerate() {
        for (name, value) in cells(card, language) {
            let blank = || ComparisonRow { name: name.clone(), values: vec![None; cards.len()], differs: false };
            table.entry(name.to_lowercase()).or_insert_with(blank).values[column].get_or_insert(value);
        }
    }
    let mut rows: Vec<ComparisonRow> = table.into_values().collect();
    rows.iter_mut().for_each(|row| row.differs = row.values.iter().any(|value| *value != row.values[0]));
    rows.sort_by_key(|row| (!row.differs, row.values.contains(&None)));
    rows.truncate(MAX_ROWS);
    rows
}

fn cells(card: &Card, language: Language) -> Vec<(String, String)> {
    let product = &card.product;
    let mut cells: Vec<(String, String)> = super::render::options(product).into_iter().collect();
    cells.splice(0..0, product.attributes.clone());
    let rating = product
        .rating
        .map(|rating| product.rating_count.map_or(format!("{rating}"), |count| format!("{rating} ({count})")));
    let stock = product
        .in_stock
        .map(|yes| if yes { language.pick("In stock", "有货") } else { language.pick("Sold out", "缺货") });
    let standard = [
        (language.pick("Rating", "评分"), rating),
        (language.pick("Brand", "品牌"), product.brand.clone()),
        (language.pick("Shop", "店铺"), Some(product.shop.clone())),
        (language.pick("Stock", "库存"), stock.map(Into::into)),
    ];
    cells.extend(standard.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))));
    cells
}
