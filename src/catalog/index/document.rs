//! A product as every index stores it, and the filter that every index applies.
//! A filter may let too much through, since SQL checks again, but never too little.

use std::collections::BTreeSet;

use crate::{
    catalog::embedding::Vector,
    domain::{
        lexicon,
        money::{Currency, Rates},
        product::Product,
        text::{self, Mentions},
    },
};

/// Text fields hold analysed terms, separated by spaces.
pub struct Document {
    pub id: u64,
    pub title: String,
    /// Each other term, once.
    pub body: String,
    /// The shop, the categories, and `-term` for each term that cannot rule the product out.
    pub tags: String,
    pub currency: Currency,
    /// The least and the most that any variant can cost, in minor units.
    pub low: i64,
    pub high: i64,
    /// Today's price on one scale for all currencies.
    pub price_rank: f64,
    pub rating: f64,
    pub rating_rank: f64,
    pub vector: Vector,
}

pub fn shop_tag(shop: &str) -> String {
    format!("s:{}", crate::domain::digest(&[shop]))
}

pub fn category_tag(category: &str) -> String {
    format!("c:{}", crate::domain::digest(&[&category.trim().to_lowercase()]))
}

fn negates(text: &str) -> bool {
    !text.is_ascii()
        || text.split(|c: char| !c.is_ascii_alphabetic()).any(|word| {
            ["no", "non", "not", "without", "zero", "free"].iter().any(|mark| word.eq_ignore_ascii_case(mark))
        })
}

impl Document {
    pub fn new(id: u64, mut product: Product, vector: Vector, rates: &Rates) -> Self {
        product.price_at(jiff::Timestamp::now());
        let mut title = text::terms(&product.title);
        let brand = text::terms(product.brand.as_deref().unwrap_or(""));
        title.splice(0..0, brand.into_iter().filter(|term| !title.contains(term)).collect::<Vec<_>>());
        title.extend(lexicon::implied_kind(&title).map(Into::into));
        let mut body = Mentions::default();
        if negates(&product.title) {
            body.read(&product.title);
        }
        product.details().for_each(|detail| body.read(&detail));
        for options in product.variants.iter().filter(|variant| !variant.options.is_empty()).map(Mentions::of_options) {
            body.lacking.extend(options.lacking);
            body.lacking.extend(options.present.iter().filter(|_| product.variants.len() > 1).cloned());
            body.present.extend(options.present);
        }
        let categories =
            product.category.iter().flat_map(|path| path.split('>').chain([path.as_str()])).map(category_tag);
        let tags: BTreeSet<String> = categories
            .chain([shop_tag(&product.shop)])
            .chain(body.lacking.iter().map(|term| format!("-{term}")))
            .collect();
        let prices = product
            .variants
            .iter()
            .flat_map(|variant| variant.sale.iter().flat_map(|sale| [sale.price, sale.regular]).chain([variant.price]));
        let (low, high) = prices
            .fold((i64::MAX, 0), |(low, high), price| (low.min(price.amount_minor), high.max(price.amount_minor)));
        Self {
            id,
            body: body
                .present
                .iter()
                .filter(|term| !title.contains(term))
                .map(String::as_str)
                .collect::<Vec<_>>()
                .join(" "),
            title: title.join(" "),
            tags: Vec::from_iter(tags).join(" "),
            currency: product.price.currency,
            low,
            high,
            price_rank: rates.rank(product.price),
            rating: product.rating.unwrap_or(0.0),
            rating_rank: product.rating.map_or(0.0, |_| product.trusted_rating()),
            vector,
        }
    }

    /// What an index hands back, so that ranking needs no second lookup.
    pub fn payload(&self) -> Vec<u8> {
        let mut payload = [&self.id.to_le_bytes()[..], &(self.vector.len() as u16).to_le_bytes()].concat();
        payload.extend(self.vector.iter().map(|value| *value as u8));
        payload.extend([" ", &self.title, " \n ", &self.body, " "].iter().flat_map(|part| part.bytes()));
        payload
    }
}

pub struct Hit {
    pub id: u64,
    pub vector: Vector,
    /// Terms with a space before and after each.
    pub title: String,
    pub body: String,
}

impl Hit {
    pub fn from_payload(payload: &[u8]) -> Option<Self> {
        let (id, rest) = payload.split_first_chunk()?;
        let (width, rest) = rest.split_first_chunk()?;
        let (vector, text) = rest.split_at_checked(u16::from_le_bytes(*width).into())?;
        let (title, body) = std::str::from_utf8(text).ok()?.split_once('\n')?;
        Some(Self {
            id: u64::from_le_bytes(*id),
            vector: vector.iter().map(|byte| *byte as i8).collect(),
            title: title.into(),
            body: body.into(),
        })
    }
}

#[derive(Clone, Default)]
pub struct Filter {
    /// When set, a product must overlap the range for its own currency.
    pub prices: Option<Vec<PriceRange>>,
    pub min_rating: Option<f64>,
    /// A product needs one tag from each list.
    pub tags: Vec<Vec<String>>,
    /// Each must be in the title or the body.
    pub required: Vec<String>,
    /// A product is out if it has every term of one of these, and none of them as a `-term` tag.
    pub excluded: Vec<Vec<String>>,
    /// The same, by the title alone.
    pub excluded_brands: Vec<Vec<String>>,
}

#[derive(Clone, Copy)]
pub struct PriceRange {
    pub currency: Currency,
    pub least: i64,
    pub most: i64,
}

/// A filter on terms, which each index translates into its own queries.
pub enum Clause {
    Term(&'static str, String),
    All(Vec<Clause>),
    Any(Vec<Clause>),
    /// The first, unless the second.
    Unless(Box<Clause>, Box<Clause>),
}

impl Filter {
    /// What a product must match, and what it must not.
    pub(super) fn clauses(&self) -> (Vec<Clause>, Vec<Clause>) {
        let in_any = |fields: &[&'static str], term: &String| {
            Clause::Any(fields.iter().map(|field| Clause::Term(field, term.clone())).collect())
        };
        let tagged = self
            .tags
            .iter()
            .map(|tags| Clause::Any(tags.iter().map(|tag| Clause::Term("tags", tag.clone())).collect()));
        let must = tagged.chain(self.required.iter().map(|term| in_any(&["title", "body"], term)));
        let mentions = |fields: &[&'static str], terms: &Vec<String>| {
            let excused = terms.iter().map(|term| Clause::Term("tags", format!("-{term}"))).collect();
            Clause::Unless(
                Box::new(Clause::All(terms.iter().map(|term| in_any(fields, term)).collect())),
                Box::new(Clause::Any(excused)),
            )
        };
        let excluded = self.excluded.iter().map(|terms| mentions(&["title", "body"], terms));
        (must.collect(), excluded.chain(self.excluded_brands.iter().map(|terms| mentions(&["title"], terms))).collect())
    }
}
