//! Answers a question about the cards on screen from their listings, when no model can.
//! It says what a listing mentions, never that a product lacks something.

use indexmap::{IndexMap, IndexSet};

use super::{Turn, grounding::plain_words, rules::Topic};
use crate::domain::{
    product::{Card, Product},
    text::{self, Language, Mentions},
};

const MAX_NAMED: usize = 3;
const MAX_VALUES: usize = 20;

impl Turn {
    /// `None` when the message asked nothing that a listing can settle.
    pub(super) fn answer_about(&self, cards: &[Card]) -> Option<String> {
        let (language, wish) = (self.language, &self.plan.wish);
        let products: Vec<&Product> = cards.iter().map(|card| &card.product).collect();
        match wish.topic? {
            Topic::Feature => Some(mentioning(language, plain_words(wish.things.first()?), &products)),
            topic => {
                let line = |product: &&Product| {
                    format!("{}{}{}", name(product), language.pick(": ", "："), fact(language, topic, product))
                };
                Some(Vec::from_iter(products.iter().take(MAX_NAMED).map(line)).join(language.pick(" ", "")))
            }
        }
    }
}

fn name(product: &Product) -> &str {
    plain_words(product.short_title())
}

fn fact(language: Language, topic: Topic, product: &Product) -> String {
    let say = |english: &str, chinese: &str| language.pick(english, chinese).to_owned();
    match topic {
        Topic::Stock => match product.in_stock {
            Some(true) => say("in stock.", "有货。"),
            Some(false) => say("sold out.", "暂时缺货。"),
            None => say("the shop does not give its stock.", "店铺未提供库存。"),
        },
        Topic::Rating => match product.rating {
            Some(rating) => language.pick(format!("rated {rating} out of 5."), format!("评分 {rating}（满分 5）。")),
            None => say("no ratings yet.", "暂无评分。"),
        },
        Topic::Sale => match (product.price, product.list_price) {
            (now, Some(was)) => language.pick(format!("{now}, down from {was}."), format!("现价 {now}，原价 {was}。")),
            (now, None) => language.pick(format!("{now}, with no discount."), format!("{now}，没有折扣。")),
        },
        Topic::Options | Topic::Feature => {
            let mut options = IndexMap::<&str, IndexSet<&str>>::new();
            for (name, value) in
                product.variants.iter().filter(|variant| variant.available()).flat_map(|variant| &variant.options)
            {
                options.entry(name).or_default().insert(plain_words(value));
            }
            let list = |values: &IndexSet<&str>| {
                Vec::from_iter(values.iter().copied().take(MAX_VALUES)).join(language.pick(", ", "、"))
            };
            match options.is_empty() {
                true => say("no options are listed.", "没有列出可选规格。"),
                false => {
                    Vec::from_iter(options.values().map(list)).join(language.pick("; ", "；"))
                        + language.pick(".", "。")
                }
            }
        }
    }
}

fn mentioning(language: Language, feature: &str, products: &[&Product]) -> String {
    let mentions = |product: &&&Product| {
        let mut said = Mentions::of(&product.title);
        product.details().for_each(|detail| said.read(&detail));
        product.variants.iter().for_each(|variant| said.read(&variant.label()));
        said.has(feature) || said.affirms_lack(feature)
    };
    let names: Vec<&str> = products.iter().filter(mentions).map(|product| name(product)).collect();
    let (feature, listed) = (text::clip_words(feature, 60), names.join(language.pick("; ", "；")));
    match (names.is_empty(), products.len()) {
        (true, 1) => language
            .pick(format!("Its listing does not mention “{feature}”."), format!("商品信息里没有提到“{feature}”。")),
        (true, _) => language.pick(
            format!("None of their listings mentions “{feature}”."),
            format!("这些商品的信息里都没有提到“{feature}”。"),
        ),
        (false, 1) => language.pick(
            format!("The listing of {listed} mentions “{feature}”."),
            format!("{listed} 的商品信息里提到了“{feature}”。"),
        ),
        (false, _) => language
            .pick(format!("These listings mention “{feature}”: {listed}."), format!("提到“{feature}”的有：{listed}。")),
    }
}
