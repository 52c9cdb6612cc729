//! Who may use a route: anyone, a shopper, or the operator.
//! Tokens are stored only as hashes, and the admin key is compared in constant time.

use std::{net::SocketAddr, sync::Arc};

use axum::{
    extract::Request,
    http::{HeaderMap, header},
    middleware::Next,
    response::Response,
};
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::{Server, extract::BodyLimit, problem::Problem};
use crate::domain::{Millis, now};

/// How stale a shopper's "last seen" may be, to spare a write on every request.
const SEEN_EVERY: Millis = 3_600_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Anyone, with no rate limit: health checks and static files.
    Open,
    /// Anyone, within their address's rate.
    Public,
    Shopper,
    Admin,
    /// The admin key; with none set, this machine alone.
    Metrics,
}

#[derive(Clone)]
pub(super) struct Shopper(pub String);

pub(super) fn hash(token: &str) -> String {
    hex::encode(Sha256::digest(token))
}

fn unauthorized(detail: &str) -> Problem {
    Problem::new(401, "unauthorized", detail)
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

pub(super) async fn guard(
    server: Arc<Server>,
    access: Access,
    body_limit: usize,
    mut request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let address = request
        .extensions()
        .get::<SocketAddr>()
        .ok_or_else(|| Problem::bad_request("The request has no address."))?
        .ip();
    let headers = request.headers();
    let (peer, token) = (server.limits.peer(address, headers), bearer(headers).map(str::to_owned));
    let admin_key = server.settings.admin_key.as_ref();
    let is_admin = || {
        admin_key
            .zip(token.as_ref())
            .is_some_and(|(key, token)| Sha256::digest(key.expose()).ct_eq(&Sha256::digest(token)).into())
    };
    let is_local = || {
        address.is_loopback()
            && !["x-forwarded-for", "forwarded", "x-real-ip"].iter().any(|name| headers.contains_key(*name))
    };
    match access {
        Access::Open => {}
        Access::Admin | Access::Metrics if is_admin() => {}
        Access::Metrics if admin_key.is_none() && is_local() => {}
        Access::Admin | Access::Metrics => {
            server.limits.requests.check(&peer)?;
            let off = || Problem::new(404, "admin_off", "Admin routes are off until admin_key is set.");
            return Err(
                admin_key.map_or_else(off, |_| unauthorized("This route needs the admin key as a Bearer token."))
            );
        }
        Access::Public => server.limits.requests.check(&peer)?,
        Access::Shopper => {
            server.limits.requests.check(&peer)?;
            let token =
                token.ok_or_else(|| unauthorized("This route needs a Bearer token. POST /v1/guests gives one."))?;
            request.extensions_mut().insert(server.authenticate(&token).await?);
        }
    }
    request.extensions_mut().insert(peer);
    request.extensions_mut().insert(BodyLimit(body_limit));
    Ok(next.run(request).await)
}

impl Server {
    pub(super) async fn authenticate(&self, token: &str) -> Result<Shopper, Problem> {
        let mut db = self.store.read().await?;
        let (id, seen_at) = if token.contains('.') {
            let id = self.customer(token)?;
            let seen_at = db.shopper_seen_at(&id).await?.unwrap_or(0);
            (id, seen_at)
        } else {
            db.guest(&hash(token)).await?.ok_or_else(|| unauthorized("The token is unknown or has expired."))?
        };
        drop(db);
        if now() - seen_at > SEEN_EVERY {
            let mut db = self.store.write().await?;
            db.see_shopper(&id, None, now()).await?;
            db.commit().await?;
        }
        Ok(Shopper(id))
    }

    fn customer(&self, token: &str) -> Result<String, Problem> {
        #[derive(Clone, serde::Deserialize)]
        struct Claims {
            sub: String,
        }
        let secret = self
            .settings
            .auth
            .customer_secret
            .as_ref()
            .ok_or_else(|| unauthorized("The token is unknown: this server takes no customer tokens."))?;
        let mut validation = Validation::new(Algorithm::HS256);
        (validation.leeway, validation.validate_nbf) = (5, true);
        let decoded = DecodingKey::from_secret(secret.expose().as_bytes())
            .and_then(|key| jsonwebtoken::decode::<Claims>(token, &key, &validation));
        let subject = decoded.ok().map(|token| token.claims.sub).filter(|subject| !subject.is_empty());
        let subject = subject
            .ok_or_else(|| unauthorized("The customer token is expired, wrongly signed, or lacks sub and exp."))?;
        Ok(format!("customer_{}", &hash(&subject)[..32]))
    }

    /// Pages on the server's own origin, or on a listed one. A client that is no browser sends none.
    pub(super) fn allows_origin(&self, headers: &HeaderMap) -> bool {
        let Some(origin) = headers.get(header::ORIGIN) else { return true };
        let origin = origin.to_str().unwrap_or("");
        let is_own = origin
            .split_once("://")
            .zip(headers.get(header::HOST))
            .is_some_and(|((_, authority), host)| host == authority);
        let mut listed = self.settings.allowed_origins.iter().chain(&self.settings.public_url);
        is_own || listed.any(|allowed| allowed == "*" || allowed.trim_end_matches('/').eq_ignore_ascii_case(origin))
    }
}
