//! Products, their variants, and the cards that show them to a shopper.
//! A product's price and stock always derive from its variants.

use indexmap::IndexMap;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    is_false,
    money::Money,
    pricing::Landed,
    text::{self, COLOURS},
};

/// Named values in the shop's own order.
pub type Attributes = IndexMap<String, String>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Product {
    pub id: String,
    pub shop: String,
    pub source_id: String,
    pub title: String,
    /// What the shopper pays today: the lowest price among variants in stock.
    pub price: Money,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub list_price: Option<Money>,
    /// The price is the low end of a range, so the product cannot be ordered.
    #[serde(default, skip_serializing_if = "is_false")]
    pub price_from: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub in_stock: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub brand: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub category: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image_url: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rating: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rating_count: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gtin: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub attributes: Attributes,
    pub variants: Vec<Variant>,
    /// Shared by the offers of one product in several shops.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Variant {
    pub id: String,
    /// The shop's own id for the variant.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sku: Option<String>,
    pub options: Attributes,
    pub price: Money,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub list_price: Option<Money>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub in_stock: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quantity: Option<u32>,
    /// In exports only: shoppers see just today's price.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub sale: Option<Box<Sale>>,
}

/// A price that holds between two dates.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sale {
    pub price: Money,
    pub regular: Money,
    pub from: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

impl Variant {
    pub fn available(&self) -> bool {
        self.in_stock != Some(false)
    }

    pub fn label(&self) -> String {
        self.options.values().map(String::as_str).collect::<Vec<_>>().join(" / ")
    }
}

impl Product {
    /// Applies dated sales, then derives the product's price and stock.
    pub fn price_at(&mut self, now: Timestamp) {
        for variant in &mut self.variants {
            if let Some(sale) = &variant.sale {
                let on = sale.from.is_none_or(|from| from <= now) && sale.until.is_none_or(|until| now <= until);
                (variant.price, variant.list_price) =
                    if on { (sale.price, Some(sale.regular)) } else { (sale.regular, None) };
            }
        }
        self.settle();
    }

    /// Derives the product's price and stock from its variants.
    pub fn settle(&mut self) {
        if let Some(best) =
            self.variants.iter().min_by_key(|variant| (!variant.available(), variant.price.amount_minor))
        {
            (self.price, self.list_price, self.in_stock) = (best.price, best.list_price, best.in_stock);
        }
    }

    pub fn available(&self) -> bool {
        self.in_stock != Some(false)
    }

    /// The last step of a category path such as "Clothing > Hoodies".
    pub fn leaf_category(&self) -> Option<&str> {
        self.category.as_deref().map(leaf)
    }

    /// The head of the title, for use in a sentence.
    pub fn short_title(&self) -> &str {
        let cut = self.title.char_indices().find(|(at, c)| *at >= 20 && matches!(c, ',' | '(' | '|' | '，' | '（'));
        text::clip_words(self.title[..cut.map_or(self.title.len(), |(at, _)| at)].trim(), 70)
    }

    /// A title without its colour, which one product's listings share.
    pub fn family(&self) -> Vec<String> {
        let title = self.title.as_str();
        let cut_off = title.ends_with("...") || title.ends_with('…');
        // Listings that differ only in what they are "for" are one product, too.
        let name =
            title.split_once(" for ").map(|(name, _)| name).filter(|name| name.split(' ').count() >= 4 && cut_off);
        let mut terms = text::terms(name.unwrap_or(title));
        if let Some(colour) = terms.iter().rposition(|term| COLOURS.contains(term)).filter(|at| *at >= 6 || cut_off) {
            // "Midnight Black": the word before a late colour is part of its name.
            terms.drain(colour.saturating_sub(1)..=colour);
        }
        terms.retain(|term| !COLOURS.contains(term));
        terms.truncate(12);
        terms
    }

    /// Whether the two are one product, from another shop or in another colour.
    pub fn is_like(&self, other: &Self) -> bool {
        (self.group.is_some() && self.group == other.group) || self.family() == other.family()
    }

    /// Everything but the title and brand that describes all of its variants.
    pub fn details(&self) -> impl Iterator<Item = std::borrow::Cow<'_, str>> {
        let attributes = self.attributes.iter().map(|(name, value)| match value.to_lowercase().as_str() {
            "yes" | "true" | "是" | "有" | "支持" => name.into(),
            "no" | "false" | "none" | "否" | "无" | "不支持" => format!("no {name}").into(),
            _ => value.into(),
        });
        let description = self.description.as_deref().map(|description| text::clip_words(description, 1000));
        let plain = [self.category.as_deref(), self.model.as_deref(), self.gtin.as_deref(), description];
        plain.into_iter().flatten().chain(self.tags.iter().map(String::as_str)).map(Into::into).chain(attributes)
    }

    /// A rating pulled towards the middle until enough people have given one.
    pub fn trusted_rating(&self) -> f64 {
        const PRIOR: f64 = 3.8;
        const PRIOR_VOTES: f64 = 20.0;
        let votes = self.rating.map_or(0.0, |_| self.rating_count.unwrap_or(5) as f64);
        (self.rating.unwrap_or(PRIOR) * votes + PRIOR * PRIOR_VOTES) / (votes + PRIOR_VOTES)
    }
}

pub fn leaf(category: &str) -> &str {
    category.rsplit('>').next().unwrap_or(category).trim()
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Card {
    #[serde(flatten)]
    pub product: Product,
    #[serde(rename = "ref")]
    pub reference: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub orderable: bool,
    /// The variant whose price the card shows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
    /// The price in the shopper's currency.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approx_price: Option<Money>,
    /// Every offer of this product, cheapest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub offers: Vec<Offer>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub landed: Option<Landed>,
}

impl Card {
    pub fn new(product: Product, shop_takes_orders: bool) -> Self {
        let orderable = shop_takes_orders && !product.price_from && product.available();
        let (reason, variant, approx_price, landed) = Default::default();
        Self { product, reference: String::new(), reason, orderable, variant, approx_price, offers: Vec::new(), landed }
    }

    pub fn show_variant(&mut self, index: usize) {
        let product = &mut self.product;
        if let Some(variant) = product.variants.get(index).filter(|_| product.variants.len() > 1) {
            (product.price, product.list_price, product.in_stock) =
                (variant.price, variant.list_price, variant.in_stock);
            self.variant = Some(variant.id.clone());
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Offer {
    pub product_id: String,
    pub shop: String,
    pub title: String,
    pub price: Money,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub in_stock: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub landed: Option<Landed>,
}

/// What the catalog holds, in brief. Each list has its largest entry first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outline {
    pub products: u64,
    pub shops: Vec<String>,
    pub categories: Vec<String>,
    pub currencies: Vec<super::money::Currency>,
    pub languages: Vec<text::Language>,
}
