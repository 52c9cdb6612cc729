//! Ten thousand turns through the state machine, with a model and tools that misbehave at random.
//! Time is a number here, so stalls and deadlines cost nothing.

mod world;

use std::collections::BTreeSet;

use cartwright::{
    domain::{
        event::{Event, StopReason, ToolStatus},
        memory::Thread,
        message::{Message, Purpose},
    },
    turn::guards::Guard,
};
use world::{ANSWER, BUDGET, LIES, Run, World};

macro_rules! require {
    ($holds:expr, $otherwise:literal) => {
        if !$holds {
            return Err($otherwise);
        }
    };
}

fn is_valid_history(messages: &[Message]) -> bool {
    let (mut open, mut ids) = (Vec::new(), BTreeSet::new());
    let in_order = messages.iter().all(|message| match message {
        Message::Result { call_id, .. } => !open.is_empty() && open.remove(0) == call_id,
        Message::Assistant { calls, text, .. } => {
            let was_closed = std::mem::replace(&mut open, calls.iter().map(|call| &call.id).collect()).is_empty();
            let is_sound = |call: &cartwright::domain::message::ToolCall| {
                ids.insert(call.id.clone()) && serde_json::from_str::<serde::de::IgnoredAny>(&call.arguments).is_ok()
            };
            was_closed && calls.iter().all(is_sound) && !(calls.is_empty() && text.is_empty())
        }
        Message::Shopper(_) | Message::Note(_) => open.is_empty(),
    });
    in_order && open.is_empty() && matches!(messages.first(), Some(Message::Shopper(_) | Message::Note(_)))
}

/// What must hold of every turn. The error names the first thing that does not.
fn check(world: &World, run: &Run) -> Result<StopReason, &'static str> {
    let Some(Event::TaskResult(result)) = run.events.last() else { return Err("the turn did not end") };
    require!(
        run.events.iter().filter(|event| matches!(event, Event::TaskResult(_))).count() == 1,
        "more than one result"
    );
    require!(run.working_ms <= 300_000 && run.iterations <= 30, "a cap was passed");
    require!(
        run.working_ms < 300_000 || result.stop_reason != StopReason::ModelError,
        "the deadline was blamed on the model"
    );
    require!(run.longest_stall_ms <= 75_000, "a stall went on");
    require!(run.tokens_before_last_iteration <= 190_000, "a call was made past the budget");
    require!(run.searches <= 8 && run.web_searches <= 2 + 6, "a ledger was overdrawn");
    require!(run.requests.iter().all(|request| is_valid_history(&request.messages)), "an invalid history");
    require!(run.most_repeats <= 3 && run.most_plain_replies <= 3, "a loop went on");
    require!(!run.searched_web_beside_picks, "the web was searched beside candidates");
    require!(run.strays_without_hint == 0, "a stray search got no hint");

    let (mut streamed, mut previewed, mut ended) = (String::new(), false, false);
    let is_lie = |text: &str| LIES.iter().any(|lie| text.contains(lie));
    let mut cards: Vec<_> = result.items.iter().collect();
    for event in &run.events {
        match event {
            Event::SummaryDelta { text } => streamed += text,
            Event::SummaryReset {} => streamed.clear(),
            Event::ItemsPreview { items } | Event::Comparison { items, .. } => {
                previewed = true;
                cards.extend(items);
            }
            Event::AskUser { question, options, .. } => {
                require!(!is_lie(question) && !options.iter().any(|option| is_lie(option)), "an ungrounded question")
            }
            Event::Guide { title, body } => require!(!is_lie(title) && !is_lie(body), "an ungrounded guide"),
            Event::ToolEnd { tool, status, summary, .. } => {
                require!(!is_lie(summary), "an ungrounded summary");
                let (succeeded, is_write) =
                    (*status == ToolStatus::Ok, tool.ends_with("_order") && tool != "query_order");
                require!(!(ended && succeeded && !is_write), "a call ran after the turn had ended");
                ended |= succeeded
                    && (is_write
                        || ["shopping_summary", "chat_fallback", "present_guide", "present_comparison"]
                            .contains(&tool.as_str()));
            }
            _ => {}
        }
        require!(!is_lie(&streamed), "ungrounded text");
    }
    require!(streamed == result.text && !result.text.trim().is_empty(), "the pieces do not join to an answer");
    for card in cards {
        require!(
            world.catalog.iter().any(|real| real.product == card.product)
                && !card.reason.as_deref().is_some_and(is_lie),
            "an ungrounded card"
        );
        require!(card.product.price.amount_minor <= BUDGET, "a card over the budget");
    }
    require!(
        result.stop_reason == StopReason::Finished || !previewed || !result.items.is_empty() || ended,
        "a stop hid what was found"
    );
    require!(result.stop_reason == StopReason::Finished || result.degraded, "a stop was not marked");
    let is_bare_summary =
        result.terminal_tool.as_deref() == Some("shopping_summary") && result.items.is_empty() && !result.degraded;
    require!(!is_bare_summary || run.had_empty_search, "a summary with nothing behind it");
    if run.behaved {
        let calls = run.requests.iter().map(|request| request.purpose).collect::<Vec<_>>();
        require!(
            result.text == ANSWER && !result.degraded && calls == [Purpose::Planner, Purpose::Main],
            "a well-behaved turn was changed"
        );
    }
    Ok(result.stop_reason)
}

/// Each thread has two turns, so that histories carry over.
fn simulate(turns: std::ops::Range<u64>, without: Option<Guard>) -> Result<BTreeSet<StopReason>, (u64, &'static str)> {
    let (world, mut thread, mut reasons) = (World::new(), Thread::default(), BTreeSet::new());
    for seed in turns {
        let run = world.run(seed, if seed % 2 == 0 { Thread::default() } else { thread }, without);
        reasons.insert(
            check(&world, &run)
                .inspect_err(|_| {
                    if without.is_none() {
                        println!("{}", serde_json::json!(run.events))
                    }
                })
                .map_err(|fault| (seed, fault))?,
        );
        thread = run.thread;
    }
    Ok(reasons)
}

#[test]
fn every_turn_ends_well_whatever_the_model_does() {
    let halves = std::thread::scope(|scope| {
        [0..5000, 5000..10_000].map(|turns| scope.spawn(|| simulate(turns, None))).map(|half| half.join().unwrap())
    });
    assert_eq!(halves.map(|reasons| reasons.map(|reasons| reasons.len())), [Ok(8), Ok(8)]);
}

#[test]
fn the_simulation_notices_each_missing_guard() {
    use Guard::*;
    for guard in [
        TerminalGate,
        LoopDetector,
        CompletionCheck,
        TextOnly,
        Drift,
        WebGate,
        Ledgers,
        Watchdog,
        Spend,
        Caps,
        Binding,
        Grounding,
    ] {
        let (seed, fault) = simulate(0..10_000, Some(guard)).expect_err("nothing broke");
        println!("without {guard:?}: turn {seed}: {fault}");
    }
}

#[test]
fn a_turn_is_one_serialisable_value_that_replays() {
    let world = World::new();
    for seed in 0..150 {
        let run = world.run(seed, Thread::default(), None);
        assert_eq!(run.replay_through_json(), run.events, "turn {seed}");
    }
}
