//! Exchange rates: a dated file, or the European Central Bank's feed when that is newer.
//! A feed that fails or makes no sense leaves the rates as they were.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, ensure};
use quick_xml::events::Event;

use super::Catalog;
use crate::{
    domain::{
        money::{Currency, Rates},
        settings::RateSource,
        to_json,
    },
    outbound::{self, CLIENT},
    store::Store,
};

const STORED: &str = "rates";

pub(super) async fn load(source: &RateSource, store: &Store) -> anyhow::Result<Rates> {
    let text = match &source.file {
        Some(path) => {
            std::fs::read_to_string(path).with_context(|| format!("cannot read rates.file {}", path.display()))?
        }
        None => include_str!("../../config/rates.toml").into(),
    };
    let file = config::Config::builder().add_source(config::File::from_str(&text, config::FileFormat::Toml)).build();
    let rates: Rates = file.and_then(config::Config::try_deserialize).context("the rates file is not valid")?;
    let fetched = store.read().await?.meta(STORED).await?.and_then(|json| serde_json::from_str::<Rates>(&json).ok());
    Ok(fetched.filter(|fetched| source.refresh && fetched.date > rates.date).unwrap_or(rates))
}

fn parse_feed(xml: &[u8]) -> anyhow::Result<Rates> {
    let mut rates = Rates { date: String::new(), per_euro: [("EUR".parse()?, 1.into())].into() };
    let mut reader = quick_xml::Reader::from_str(std::str::from_utf8(xml)?);
    loop {
        let (Event::Start(tag) | Event::Empty(tag)) = (match reader.read_event()? {
            Event::Eof => break,
            event => event,
        }) else {
            continue;
        };
        let attribute = |name: &str| Some(tag.try_get_attribute(name).ok()??.value.into_owned());
        rates.date = attribute("time").unwrap_or(rates.date);
        rates.per_euro.extend(attribute("currency").and_then(|code| {
            Some((code.parse::<Currency>().ok()?, attribute("rate")?.parse::<rust_decimal::Decimal>().ok()?))
        }));
    }
    ensure!(
        rates.date.parse::<jiff::civil::Date>().is_ok() && rates.per_euro.len() > 1,
        "the feed holds no dated rates"
    );
    Ok(rates)
}

impl Catalog {
    pub(super) async fn refresh_rates(&self) {
        if !self.settings.rates.refresh {
            return;
        }
        loop {
            let fetch = async {
                let response =
                    outbound::send(CLIENT.get(&self.settings.rates.feed_url).timeout(Duration::from_secs(30))).await?;
                let rates = parse_feed(&outbound::body(response, 1 << 20).await?)?;
                self.store.set_meta(STORED, &to_json(&rates)).await?;
                *self.rates.write() = Arc::new(rates);
                anyhow::Ok(())
            };
            let hours = fetch
                .await
                .inspect_err(|error| tracing::warn!("keeping the old exchange rates: {error:#}"))
                .map_or(1, |()| 12);
            tokio::time::sleep(Duration::from_secs(hours * 3600)).await;
        }
    }
}
