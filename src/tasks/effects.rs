//! Performs a turn's model calls and tool jobs, each within its limit.
//! Whatever happens, each ends as an input for the turn.

use std::{sync::Arc, time::Duration};

use tokio::sync::mpsc;
use tracing::Instrument;

use super::Tasks;
use crate::{
    domain::{
        artifact::Job,
        message::{Fault, FaultClass, ModelRequest, Purpose},
    },
    outbound,
    store::tasks::Claim,
    tools::Caller,
    turn::{EffectId, Input, Wait},
};

pub(super) async fn ask(
    tasks: Arc<Tasks>,
    claim: Arc<Claim>,
    inputs: mpsc::UnboundedSender<Input>,
    id: EffectId,
    request: ModelRequest,
    wait: Wait,
) -> Input {
    let call = async {
        let models = tasks.models.as_ref().ok_or_else(|| Fault::new(FaultClass::Resting, "no model is configured"))?;
        let images = match request.purpose {
            Purpose::Vision => async { tasks.store.read().await?.images(&claim.id).await }.await.unwrap_or_default(),
            _ => Vec::new(),
        };
        let on_pieces = |pieces| {
            if request.purpose == Purpose::Main {
                let _ = inputs.send(Input::Streamed(id, pieces));
            }
        };
        models.ask(&request, &images, Duration::from_millis(wait.limit as u64), on_pieces).await
    };
    Input::Replied(
        id,
        call.instrument(tracing::debug_span!("model_call"))
            .await
            .inspect_err(|fault| tracing::warn!("a model call failed: {fault}")),
    )
}

pub(super) async fn run(tasks: Arc<Tasks>, claim: Arc<Claim>, id: EffectId, job: Job, wait: Wait) -> Input {
    let work =
        async { Ok(tasks.tools.run(Caller { shopper: &claim.shopper, thread_id: &claim.thread_id }, job).await) };
    let outcome = outbound::within(
        Duration::from_millis(wait.limit as u64),
        "tool result",
        work.instrument(tracing::debug_span!("tool_call")),
    )
    .await;
    Input::Ran(id, outcome.unwrap_or_else(|fault| Err(fault.into())))
}
