//! Turns each non-terminal call into a job for the tool layer, or answers it on the spot.
//! An error here is written for the model and says how to correct the call.

use super::{
    Stage, Turn,
    batch::{Outcome, Progress},
    render,
};
use crate::domain::{
    artifact::{Job, Priced},
    event::{Event, TraceKind},
    pricing::country_code,
    product::Card,
    text,
    tool::{AskArgs, Call},
};

/// `Ok(None)` means that the call is under way.
pub(super) type Started = Result<Option<Outcome>, String>;

impl Turn {
    pub(super) fn run(&mut self, index: usize, call: Call) -> Started {
        let needed = |name: &str, value: &str| match value.trim() {
            "" => Err(format!("`{name}` is empty. Fill it in and call again.")),
            value => Ok(text::clip(value, 300).to_owned()),
        };
        let job = match call {
            Call::Search(args) => {
                if args.sort.is_none() {
                    needed("query", &args.query)?;
                }
                let search = self.bound_search(&args)?;
                self.tally.product_searches += 1;
                Job::Search(search)
            }
            Call::Insight(args) => {
                Job::Insight { category: needed("category", &args.category)?, currency: self.shopper_currency() }
            }
            Call::PriceCompare(args) => self.price_job(&args.refs)?,
            Call::Shipping(args) => {
                self.thread.ship_to = args.ship_to.as_deref().and_then(country_code).or(self.thread.ship_to.take());
                if self.thread.ship_to.is_none() {
                    return Err(
                        "The destination is unknown. Give `ship_to` as an ISO country code, or ask the shopper.".into(),
                    );
                }
                self.price_job(&args.refs)?
            }
            Call::Picker(args) => return self.pick(index, &args.refs).map(Some),
            Call::Detail(args) => Job::Load { product_ids: vec![self.cards(&[args.reference])?[0].product.id.clone()] },
            Call::QueryOrder(args) => Job::Orders { order_id: args.order_id.filter(|id| !id.trim().is_empty()) },
            Call::Web(args) => {
                let queries = vec![needed("query", &args.query)?];
                self.tally.web_searches += 1;
                Job::Web { queries }
            }
            Call::Research(args) => {
                if !(1..=3).contains(&args.targets.len()) {
                    return Err("`targets` takes one to three names. Keep the three that matter most.".into());
                }
                let query = |target: &String| needed("targets", &format!("{target} {}", args.aspects.join(" ")));
                let queries = args.targets.iter().map(query).collect::<Result<Vec<_>, _>>()?;
                self.tally.research_searches += queries.len() as u32;
                Job::Web { queries }
            }
            Call::Read(args) => Job::Read { id: needed("id", &args.id)? },
            Call::Skill(args) => Job::Skill { name: needed("name", &args.name)? },
            Call::Ask(args) => return self.ask_shopper(index, &args),
            Call::Summary(args) => return self.summarise(args).map(Some),
            Call::Chat(args) => return self.chat(&args.message).map(Some),
            Call::Comparison(args) => return self.compare(&args).map(Some),
            Call::Guide(args) => return self.present_guide(&args).map(Some),
            Call::Order(args) => self.order_job(index, &args)?,
            Call::Cancel(args) => {
                Job::ProposeCancel { key: self.write_key(index), order_id: needed("order_id", &args.order_id)? }
            }
        };
        self.run_job(index, job, 1, 0);
        Ok(None)
    }

    pub(super) fn card(&self, reference: &str) -> Option<&Card> {
        self.findings.known.iter().find(|card| card.reference.eq_ignore_ascii_case(reference.trim()))
    }

    /// The cards for these refs, each once. A ref that no tool returned is an argument error.
    pub(super) fn cards(&self, refs: &[String]) -> Result<Vec<Card>, String> {
        let mut cards: Vec<Card> = Vec::new();
        for reference in refs {
            let card = self.card(reference).ok_or_else(|| {
                let known: Vec<&str> =
                    self.findings.known.iter().take(20).map(|card| card.reference.as_str()).collect();
                let advice = if known.is_empty() {
                    "Call item_search first.".into()
                } else {
                    format!("Use one of: {}.", known.join(", "))
                };
                format!("Unknown ref {:?}: it is not a product in the catalog. {advice}", text::clip(reference, 40))
            })?;
            if !cards.iter().any(|earlier| earlier.reference == card.reference) {
                cards.push(card.clone());
            }
        }
        Ok(cards)
    }

    /// The products under discussion: this turn's picks, or else the last answer's cards.
    pub(super) fn current_refs(&self) -> Vec<String> {
        match self.findings.picks.is_empty() {
            true => self.start.shown.iter().map(|card| card.reference.clone()).collect(),
            false => self.findings.picks.clone(),
        }
    }

    fn price_job(&self, refs: &[String]) -> Result<Job, String> {
        let cards = if refs.is_empty() { self.cards(&self.current_refs()) } else { self.cards(refs) }?;
        if cards.is_empty() {
            return Err("There are no products to price. Call item_search first.".into());
        }
        let priced = |card: Card| {
            let shown = card.product.variants.iter().find(|variant| Some(&variant.id) == card.variant.as_ref());
            let options = shown.iter().flat_map(|variant| variant.options.values().cloned()).collect();
            let product = card.product;
            Priced { product_id: product.id, shop: product.shop, group: product.group, options, price: product.price }
        };
        let products = cards.into_iter().take(12).map(priced).collect();
        Ok(Job::Price { products, ship_to: self.thread.ship_to.clone(), currency: self.shopper_currency() })
    }

    fn ask_shopper(&mut self, index: usize, args: &AskArgs) -> Started {
        let question = self.ground_question(text::clip(&args.question, 1000));
        if question.is_empty() {
            return Err(
                "`question` is empty, or holds only amounts and links that no tool returned. Ask it plainly.".into()
            );
        }
        let options = args.options.iter().take(8).map(|option| self.ground_question(text::clip(option, 120)));
        let options = options.filter(|option| !option.is_empty()).collect();
        let question_id = self.slot(index).call_id.clone();
        self.reset_answer();
        self.emit(Event::AskUser { question_id, question: question.clone(), options, closes_turn: args.closes_turn });
        self.findings.question = Some(question.clone());
        Ok(args.closes_turn.then(|| self.end_with("ask_user", question, Vec::new())))
    }

    pub(super) fn answered(&mut self, question_id: &str, answer: String) {
        let mut slots = self.batch.iter().flat_map(|batch| &batch.slots);
        let open = slots
            .position(|slot| slot.is_question() && slot.progress == Progress::Waiting && slot.call_id == question_id);
        let Some(index) = open.filter(|_| matches!(self.stage, Stage::Waiting(_))) else { return };
        self.trace(TraceKind::Shopper, "answer", &answer, None);
        self.emit(Event::Answered { question_id: question_id.into(), text: answer.clone() });
        let question = self.findings.question.take().unwrap_or_default();
        self.bind_answer(&question, &answer);
        let text =
            format!("The shopper answered: {}\n{}", render::defuse(&answer), render::constraints(&self.binding()));
        self.findings.said.push(answer);
        self.end_slot(index, Outcome::ok(text, self.language.pick("Answered", "已回答").into()));
        self.advance();
    }
}
