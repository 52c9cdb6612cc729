//! Cartwright, a shopping-agent server.
//! The modules are listed top down: each imports only from those below it.

pub mod cli;

pub mod http;

pub mod tasks;

pub mod tools;

pub mod catalog;
pub mod model;
pub mod orders;
pub mod web_search;

pub mod outbound;

pub mod store;

pub mod turn;

pub mod domain;
