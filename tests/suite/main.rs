//! Every test, in one binary, through public interfaces and on real parts.
//! Only the model and outside web services are scripted, over HTTP.

#[macro_use]
mod support;

mod access;
mod browser;
mod commands;
mod context;
mod durability;
mod failures;
mod follow_ups;
mod grounding;
mod import;
mod layers;
mod limits;
mod memory;
mod money;
mod orders;
mod providers;
mod rules;
mod search;
mod shared_data;
mod simulation;
mod tools;
mod turns;
