//! The start of a turn: the photo, one planner call, and the tools that the plan makes certain.
//! Without a usable plan the rules make one, so a turn never starts empty-handed.

use serde::{Deserialize, Serialize};

use super::{
    Turn,
    render::{self, defuse, fence},
    rules::{self, Action, Wish},
};
use crate::domain::{
    constraints::Constraints,
    event::{Event, StopReason, ToolStatus, TraceKind},
    message::{Fault, FaultClass, Message, Purpose, Reply},
    money::Money,
    text, to_json,
    tool::*,
};

const MAX_SEARCHES: usize = 6;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Planned {
    /// What the rules read in the shopper's message.
    pub wish: Wish,
    pub made: bool,
    /// The rules have had their one try at a terminal call.
    pub acted: bool,
    /// The query for each slot, when several things are wanted together.
    pub bundle: Vec<String>,
    /// How many of each.
    pub quantities: Vec<u32>,
    pub total: Option<Money>,
    /// Limits from stored preferences, which are worked out anew each turn.
    pub preferred: Constraints,
    pub remembered: Vec<String>,
    pub photo: Option<String>,
    /// The call id and name of the prefill step under way.
    open: Option<(String, String)>,
    searches: Vec<Call>,
}

impl Turn {
    pub(super) fn begin(&mut self) {
        self.trace(TraceKind::Shopper, "message", self.start.text.clone(), None);
        self.plan.wish = rules::read(&self.start.text);
        let services = self.start.services;
        if !services.model || services.spent {
            self.search_by_rules_first(if services.model { StopReason::Budget } else { StopReason::Finished });
        } else if self.start.images > 0 {
            self.open_step("image_understand");
            self.ask(Purpose::Vision, vec![Message::Shopper(self.start.text.clone())], 0);
        } else {
            self.ask_planner();
        }
    }

    fn open_step(&mut self, tool: &str) {
        let call_id = self.random_id();
        self.plan.open = Some((call_id.clone(), tool.into()));
        self.emit(Event::ToolStart { call_id, tool: tool.into() });
    }

    fn close_step(&mut self, status: ToolStatus, summary: &str) {
        if let Some((call_id, tool)) = self.plan.open.take() {
            self.end_tool(call_id, tool, status, summary.into());
        }
    }

    pub(super) fn interrupt_prefill(&mut self) {
        self.close_step(ToolStatus::Error, self.language.pick("No reply", "没有回应"));
    }

    pub(super) fn photo_described(&mut self, reply: Option<Reply>) {
        let facts = self.facts(&[]);
        let seen = reply.map(|reply| self.ground(&facts, &text::tidy(text::clip_words(&reply.text, 300)), None));
        match seen.filter(|seen| !seen.is_empty()) {
            Some(seen) => {
                self.close_step(ToolStatus::Ok, &seen);
                self.thread
                    .history
                    .push(Message::Note(format!("The shopper's photo shows:\n{}", fence(std::slice::from_ref(&seen)))));
                self.plan.photo = Some(seen);
            }
            None => self.interrupt_prefill(),
        }
        self.ask_planner();
    }

    fn ask_planner(&mut self) {
        self.open_step("planner");
        let (outline, thread) = (&self.start.outline, &self.thread);
        let names = |names: &[String], most: usize| {
            names.iter().take(most).map(|name| text::clip(name, 40)).collect::<Vec<_>>().join("; ")
        };
        let catalog = [
            format!(
                "languages: {:?}; currencies: {}",
                outline.languages,
                outline.currencies.iter().map(|c| c.code()).collect::<Vec<_>>().join(", ")
            ),
            format!("shops: {}", names(&outline.shops, 12)),
            format!("categories: {}", names(&outline.categories, 50)),
        ];
        let mut parts = vec![format!("Catalog:\n{}", fence(&catalog))];
        parts.extend(
            self.start.preferences.iter().map(|preference| format!("Stored preference: {}", defuse(&preference.text))),
        );
        parts.extend(thread.recent.iter().map(|(said, answer)| {
            format!("Shopper: {}\nAssistant:\n{}", defuse(said), fence(std::slice::from_ref(answer)))
        }));
        if !self.start.shown.is_empty() {
            parts.push(format!(
                "Products last shown, in order:\n{}",
                fence(&self.start.shown.iter().map(render::brief).collect::<Vec<_>>())
            ));
        }
        parts.extend(Some(render::constraints(&thread.constraints)).filter(|limits| !limits.is_empty()));
        parts.extend(
            self.plan
                .photo
                .iter()
                .map(|seen| format!("The shopper's photo shows:\n{}", fence(std::slice::from_ref(seen)))),
        );
        parts.push("The message to plan for comes next.".into());
        self.ask(Purpose::Planner, vec![Message::Note(parts.join("\n")), Message::Shopper(self.start.text.clone())], 0);
    }

    pub(super) fn planned(&mut self, outcome: Result<Reply, Fault>) {
        let reply = match outcome {
            Ok(reply) => reply,
            // The main loop's request differs, so it may yet be accepted.
            Err(Fault { class: FaultClass::Rejected | FaultClass::ContextTooLong | FaultClass::Garbled, .. }) => {
                Reply::default()
            }
            Err(_) => return self.stop_without_model(),
        };
        let mut written =
            reply.calls.iter().filter(|call| call.name == "planner").map(|call| &call.arguments).chain([&reply.text]);
        match written.find_map(|arguments| parse_arguments::<Plan>(arguments).ok()) {
            Some(plan) => {
                self.close_step(ToolStatus::Ok, self.language.pick("Understood the request", "已理解需求"));
                self.adopt(plan, false);
            }
            None => {
                self.close_step(ToolStatus::Error, self.language.pick("Read the request by rules", "已按规则理解需求"));
                self.plan_by_rules();
            }
        }
    }

    pub(super) fn plan_by_rules(&mut self) {
        // A plan whose searches never came back is tried once more.
        let searches = std::mem::take(&mut self.plan.searches);
        if !searches.is_empty() {
            return self.call_tools(&searches);
        }
        // A weak model may have planned no search for a plain request for products.
        let wish = &self.plan.wish;
        if self.plan.made
            && (wish.action != Action::Find
                || wish.things.is_empty()
                || self.findings.orders.as_ref().is_some_and(|orders| !orders.is_empty()))
        {
            return self.go_on();
        }
        let plan = rules::plan(
            &self.plan.wish,
            &self.start.text,
            self.plan.photo.as_deref(),
            &self.thread,
            &self.start.outline,
        );
        self.adopt(plan, true);
    }

    fn adopt(&mut self, mut plan: Plan, by_rules: bool) {
        self.plan.made = true;
        self.trace(
            TraceKind::Tool,
            "planner",
            format!("ok: {}{}", if by_rules { "by rules " } else { "" }, text::clip(&to_json(&plan), 1000)),
            None,
        );
        let wants = |intents: &[Intent]| plan.tasks.iter().any(|task| intents.contains(task));
        let shops = wants(&[Intent::Recommend, Intent::Evaluate, Intent::PriceCompare, Intent::LandedCost])
            || plan.tasks.iter().all(|task| *task == Intent::Unknown);
        let (about_category, about_orders) =
            (wants(&[Intent::CategoryIntel]), wants(&[Intent::QueryOrder, Intent::CancelOrder]));
        let (recommends, about_prices) =
            (wants(&[Intent::Recommend]), wants(&[Intent::PriceCompare, Intent::LandedCost]));
        let (proposes, evaluates) = (wants(&[Intent::PlaceOrder]), wants(&[Intent::Evaluate]));
        // An order for something not yet shown has to find it first.
        let orders_unseen = proposes && self.start.shown.is_empty();

        plan.searches.retain(|search| !search.query.trim().is_empty() || search.sort.is_some());
        plan.searches.truncate(MAX_SEARCHES);
        if plan.searches.is_empty()
            && (recommends || about_prices)
            && (self.start.shown.is_empty() || self.plan.photo.is_some())
        {
            plan.searches = rules::plan(
                &self.plan.wish,
                &self.start.text,
                self.plan.photo.as_deref(),
                &self.thread,
                &self.start.outline,
            )
            .searches;
        }
        let category =
            plan.searches.first().map(|search| search.query.clone()).or_else(|| self.plan.wish.things.first().cloned());
        if !shops && !orders_unseen {
            plan.searches.clear();
        }
        self.bind(&mut plan, by_rules);
        self.use_preferences(&plan);

        let mut calls: Vec<Call> = Vec::new();
        let with_insight = about_category || (self.stopping.is_none() && !plan.searches.is_empty());
        calls.extend(
            category
                .filter(|name| with_insight && !name.is_empty())
                .map(|category| Call::Insight(InsightArgs { category })),
        );
        if about_orders
            || (self.thread.has_proposed
                && !shops
                && !about_category
                && !proposes
                && self.plan.wish.action != Action::Thanks)
        {
            calls.push(Call::QueryOrder(QueryOrderArgs { order_id: None }));
        }
        if (about_prices || (evaluates && self.thread.ship_to.is_some()))
            && plan.searches.is_empty()
            && !self.start.shown.is_empty()
        {
            calls.push(match self.thread.ship_to {
                Some(_) => Call::Shipping(ShippingArgs { refs: Vec::new(), ship_to: None }),
                None => Call::PriceCompare(RefsArgs::default()),
            });
        }
        if self.stopping.is_some() && self.plan.wish.action == Action::Policy {
            calls.extend(self.plan.wish.things.first().map(|name| Call::Skill(SkillArgs { name: name.clone() })));
        }
        self.plan.searches = plan.searches.into_iter().map(Call::Search).collect();
        calls.extend(self.plan.searches.iter().cloned());
        if calls.is_empty() { self.go_on() } else { self.call_tools(&calls) }
    }

    /// The refs that the shopper points at by position or by name, or else all under discussion.
    pub(super) fn pointed_at(&self) -> Vec<String> {
        let current = self.current_refs();
        let by_position = |position: &isize| {
            current.get(if *position < 0 { current.len().checked_sub(1)? } else { *position as usize })
        };
        let mut refs: Vec<String> = self.plan.wish.positions.iter().filter_map(by_position).cloned().collect();
        if self.plan.wish.positions.is_empty() {
            refs = self.facts(&[]).refs_named_in(&self.start.text);
            // In "are they steel?" a word of a title is what is asked about.
            refs.retain(|reference| current.contains(reference) && self.plan.wish.topic.is_none());
            if refs.is_empty() {
                let focus =
                    self.thread.focus.clone().filter(|focus| self.plan.wish.points_at_one && current.contains(focus));
                return focus.map_or(current, |focus| vec![focus]);
            }
        }
        refs
    }

    pub(super) fn terminal_call_by_rules(&self) -> Option<Call> {
        let wish = &self.plan.wish;
        match wish.action {
            Action::Compare => {
                let refs = Some(self.pointed_at()).filter(|refs| refs.len() > 1).unwrap_or_else(|| self.current_refs());
                (refs.len() > 1).then(|| {
                    Call::Comparison(ComparisonArgs {
                        refs: refs.into_iter().take(5).collect(),
                        verdict: String::new(),
                    })
                })
            }
            Action::Order => {
                let refs = Some(self.pointed_at()).filter(|refs| refs.len() == 1 || !wish.positions.is_empty())?;
                let item = |reference| OrderItem {
                    reference,
                    quantity: wish.quantity.max(1),
                    variant: Some(self.start.text.clone()),
                };
                (!refs.is_empty()).then(|| Call::Order(OrderArgs { items: refs.into_iter().map(item).collect() }))
            }
            Action::Cancel => {
                let orders = self.findings.orders.as_ref()?;
                let named =
                    orders.iter().find(|order| self.start.text.to_lowercase().contains(&order.id.to_lowercase()));
                let order = named.or_else(|| orders.iter().find(|order| order.status.can_cancel()))?;
                Some(Call::Cancel(CancelArgs { order_id: order.id.clone() }))
            }
            _ => None,
        }
    }
}
