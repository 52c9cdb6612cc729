//! Rates and counts for each address and each shopper.
//! A forwarded address counts only when a configured proxy gave it.

use std::{
    hash::Hash,
    net::{IpAddr, Ipv6Addr},
    num::NonZeroU32,
    sync::Arc,
};

use anyhow::Context;
use axum::http::HeaderMap;
use foldhash::HashMap;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter, clock::Clock};
use ipnet::IpNet;
use parking_lot::Mutex;

use super::problem::Problem;
use crate::domain::settings::Settings;

/// Where a request comes from, as far as limits go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Peer(IpAddr);

pub(super) struct Rate<K: Hash + Eq + Clone> {
    limiter: Option<DefaultKeyedRateLimiter<K>>,
    refusal: &'static str,
}

impl<K: Hash + Eq + Clone> Rate<K> {
    fn new(per_minute: u32, refusal: &'static str) -> Self {
        Self { limiter: NonZeroU32::new(per_minute).map(|rate| RateLimiter::keyed(Quota::per_minute(rate))), refusal }
    }

    pub fn check(&self, key: &K) -> Result<(), Problem> {
        let Some(limiter) = &self.limiter else { return Ok(()) };
        limiter.check_key(key).map_err(|wait| {
            Problem::rate_limited(self.refusal, wait.wait_time_from(limiter.clock().now()).as_secs() + 1)
        })
    }

    fn forget_idle(&self) {
        self.limiter.iter().for_each(RateLimiter::retain_recent);
    }
}

pub(super) struct Limits {
    pub requests: Rate<Peer>,
    pub guests: Rate<Peer>,
    pub address_turns: Rate<Peer>,
    pub shopper_turns: Rate<String>,
    proxies: Vec<IpNet>,
    most_streams: (usize, usize),
    streams: Arc<Mutex<Streams>>,
}

#[derive(Default)]
struct Streams {
    total: usize,
    by_peer: HashMap<Peer, usize>,
}

/// A place among the open WebSockets and event streams.
pub(super) struct StreamSlot(Arc<Mutex<Streams>>, Peer);

impl Drop for StreamSlot {
    fn drop(&mut self) {
        let mut streams = self.0.lock();
        streams.total -= 1;
        if *streams.by_peer.entry(self.1).and_modify(|count| *count -= 1).or_default() == 0 {
            streams.by_peer.remove(&self.1);
        }
    }
}

impl Limits {
    pub fn new(settings: &Settings) -> anyhow::Result<Self> {
        let limits = &settings.limits;
        let network = |entry: &String| {
            entry
                .parse()
                .or_else(|_| entry.parse::<IpAddr>().map(IpNet::from))
                .with_context(|| format!("trusted_proxies: {entry:?} is not an address or a range"))
        };
        // Turns are requests too, so lifting their rate would mean little if this one stayed.
        let requests =
            if limits.turns_per_minute == 0 { 0 } else { limits.turns_per_minute.saturating_mul(20).max(1200) };
        Ok(Self {
            requests: Rate::new(limits.requests_per_minute.unwrap_or(requests), "Too many requests from this address."),
            guests: Rate::new(limits.guests_per_minute, "Too many new guests from this address."),
            address_turns: Rate::new(limits.turns_per_minute, "Too many turns from this address."),
            shopper_turns: Rate::new(limits.turns_per_minute, "Too many turns from this shopper."),
            proxies: settings.trusted_proxies.iter().map(network).collect::<Result<_, _>>()?,
            most_streams: (limits.sockets, limits.sockets_per_address),
            streams: Arc::default(),
        })
    }

    /// The nearest address that is not one of our proxies.
    pub fn peer(&self, mut address: IpAddr, headers: &HeaderMap) -> Peer {
        let forwarded = headers
            .get_all("x-forwarded-for")
            .iter()
            .filter_map(|header| header.to_str().ok())
            .flat_map(|header| header.split(','));
        let parse = |hop: &str| {
            hop.trim().parse().or_else(|_| hop.trim().parse::<std::net::SocketAddr>().map(|socket| socket.ip())).ok()
        };
        for hop in forwarded.rev().map_while(parse) {
            if !self.proxies.iter().any(|proxy| proxy.contains(&address.to_canonical())) {
                break;
            }
            address = hop;
        }
        // One subscriber holds a whole /64.
        Peer(match address.to_canonical() {
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            address => address,
        })
    }

    pub fn stream_slot(&self, peer: Peer) -> Result<StreamSlot, Problem> {
        let mut streams = self.streams.lock();
        if streams.total >= self.most_streams.0 {
            return Err(Problem::new(503, "overloaded", "The server has too many open sockets."));
        } else if streams.by_peer.get(&peer).is_some_and(|count| *count >= self.most_streams.1) {
            return Err(Problem::rate_limited("Too many open sockets from this address.", 5));
        }
        streams.total += 1;
        *streams.by_peer.entry(peer).or_default() += 1;
        Ok(StreamSlot(self.streams.clone(), peer))
    }

    pub fn forget_idle(&self) {
        [&self.requests, &self.guests, &self.address_turns].into_iter().for_each(Rate::forget_idle);
        self.shopper_turns.forget_idle();
    }
}
