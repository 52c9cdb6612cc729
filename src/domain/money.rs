//! Money as whole minor units with a currency, and conversion at dated rates.
//! No amount is ever held or summed as a float.

use std::{borrow::Cow, collections::BTreeMap, fmt, str::FromStr};

use rust_decimal::{Decimal, RoundingStrategy, prelude::*};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Above any real price, and low enough that sums and quantities cannot overflow.
const MAX_MINOR: i64 = 1_000_000_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Currency(iso_currency::Currency);

impl Currency {
    pub const USD: Self = Self(iso_currency::Currency::USD);

    pub fn code(self) -> &'static str {
        self.0.code()
    }

    pub fn decimals(self) -> u32 {
        self.0.exponent().unwrap_or(0).into()
    }

    pub fn is_used_in(self, country: &str) -> bool {
        country.parse().is_ok_and(|country| self.0.used_by().contains(&country))
    }

    pub fn number(self) -> u16 {
        self.0.numeric()
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not an ISO 4217 currency code such as USD or EUR")]
pub struct UnknownCurrency(String);

impl FromStr for Currency {
    type Err = UnknownCurrency;

    fn from_str(code: &str) -> Result<Self, Self::Err> {
        iso_currency::Currency::from_code(code)
            .or_else(|| iso_currency::Currency::from_code(&code.trim().to_ascii_uppercase()))
            .map(Self)
            .ok_or_else(|| UnknownCurrency(code.to_owned()))
    }
}

impl Ord for Currency {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.code().cmp(other.code())
    }
}

impl PartialOrd for Currency {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Currency {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.code())
    }
}

impl Serialize for Currency {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.code())
    }
}

impl<'de> Deserialize<'de> for Currency {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

impl JsonSchema for Currency {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Currency".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": "string", "description": "ISO 4217 code"})
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Money {
    pub amount_minor: i64,
    pub currency: Currency,
}

impl Money {
    pub fn new(amount_minor: i64, currency: Currency) -> Self {
        Self { amount_minor, currency }
    }

    /// Rounds half away from zero. `None` when the amount is too large to be a price.
    pub fn from_major(major: Decimal, currency: Currency) -> Option<Self> {
        let minor = major.checked_mul(Decimal::from(10_i64.pow(currency.decimals())))?;
        let minor = minor.round_dp_with_strategy(0, RoundingStrategy::MidpointAwayFromZero).to_i64()?;
        (-MAX_MINOR..=MAX_MINOR).contains(&minor).then(|| Self::new(minor, currency))
    }

    pub fn from_number(major: f64, currency: Currency) -> Option<Self> {
        Self::from_major(Decimal::from_f64(major)?, currency)
    }

    pub fn major(self) -> Decimal {
        Decimal::new(self.amount_minor, self.currency.decimals())
    }

    /// For ranking and tolerance checks only.
    pub fn approx(self) -> f64 {
        self.amount_minor as f64 / 10_f64.powi(self.currency.decimals() as i32)
    }

    pub fn is_price(self) -> bool {
        (1..=MAX_MINOR).contains(&self.amount_minor)
    }

    pub fn plus(self, other: Self) -> Option<Self> {
        (self.currency == other.currency).then(|| self.with(self.amount_minor.saturating_add(other.amount_minor)))
    }

    pub fn times(self, count: u32) -> Self {
        self.with(self.amount_minor.saturating_mul(count.into()))
    }

    pub fn percent(self, percent: Decimal) -> Self {
        Self::from_major(self.major() * percent / Decimal::ONE_HUNDRED, self.currency).unwrap_or(self.with(MAX_MINOR))
    }

    pub fn with(self, amount_minor: i64) -> Self {
        Self { amount_minor, ..self }
    }
}

impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let unit = 10_u64.pow(self.currency.decimals());
        let (whole, fraction) = (self.amount_minor.unsigned_abs() / unit, self.amount_minor.unsigned_abs() % unit);
        if self.amount_minor < 0 {
            f.write_str("-")?;
        }
        match self.currency.code() {
            "USD" => f.write_str("$")?,
            "EUR" => f.write_str("€")?,
            "GBP" => f.write_str("£")?,
            "INR" => f.write_str("₹")?,
            "CNY" => f.write_str("¥")?,
            code => write!(f, "{code} ")?,
        }
        let digits = whole.to_string();
        for (place, digit) in digits.chars().enumerate() {
            if place > 0 && (digits.len() - place).is_multiple_of(3) {
                f.write_str(",")?;
            }
            write!(f, "{digit}")?;
        }
        if fraction > 0 {
            write!(f, ".{fraction:0width$}", width = self.currency.decimals() as usize)?;
        }
        Ok(())
    }
}

/// Units of each currency for one euro, on one day.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rates {
    pub date: String,
    pub per_euro: BTreeMap<Currency, Decimal>,
}

impl Rates {
    /// `None` when either rate is unknown: a price is never guessed.
    pub fn convert(&self, money: Money, to: Currency) -> Option<Money> {
        if money.currency == to {
            return Some(money);
        }
        let rate = |currency| self.per_euro.get(&currency).copied().filter(|rate| *rate > Decimal::ZERO);
        Money::from_major(money.major().checked_mul(rate(to)?)?.checked_div(rate(money.currency)?)?, to)
    }

    /// One scale on which prices in different currencies can be ordered.
    pub fn rank(&self, money: Money) -> f64 {
        money.approx() / self.per_euro.get(&money.currency).and_then(ToPrimitive::to_f64).unwrap_or(1.0)
    }

    pub fn sum(&self, amounts: impl IntoIterator<Item = Money>, to: Currency) -> Option<Money> {
        amounts.into_iter().try_fold(Money::new(0, to), |sum, amount| sum.plus(self.convert(amount, to)?))
    }
}
