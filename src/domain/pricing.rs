//! Landed prices: goods, shipping, duty and tax by each shop's rules for a destination.
//! A charge that no rule covers is unknown, and so is any total that would include it.

use rust_decimal::Decimal;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::money::{Currency, Money, Rates};

/// What one shop charges to some destinations. Amounts are in `currency`, or else that of the goods.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ShippingRule {
    /// ISO country codes; `*` stands for every other country.
    pub to: Vec<String>,
    pub currency: Option<Currency>,
    pub shipping: Option<Decimal>,
    pub free_over: Option<Decimal>,
    pub duty_percent: Option<Decimal>,
    pub duty_free_under: Option<Decimal>,
    pub tax_percent: Option<Decimal>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChargeKind {
    Goods,
    Shipping,
    Duty,
    Tax,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Charge {
    pub kind: ChargeKind,
    /// Absent when unknown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub amount: Option<Money>,
    /// `basis`, in English.
    pub rule: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub basis: Option<Basis>,
}

/// The rule behind a charge, for clients that word it in their own language.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Basis {
    ShopPrice,
    NoAddress,
    NoRule { country: String },
    FreeFrom { country: String, limit: Money },
    FlatRate { country: String },
    DutyFreeUnder { limit: Money },
    ShareOfGoods { percent: String },
    NoTax,
    ShareOfAll { percent: String },
}

impl Charge {
    fn new(kind: ChargeKind, amount: Option<Money>, basis: Basis) -> Self {
        let rule = match &basis {
            Basis::ShopPrice => "the shop's price".into(),
            Basis::NoAddress => "unknown until there is an address".into(),
            Basis::NoRule { country } => format!("no rule for {country}"),
            Basis::FreeFrom { country, limit } => format!("free to {country} from {limit}"),
            Basis::FlatRate { country } => format!("flat rate to {country}"),
            Basis::DutyFreeUnder { limit } => format!("no duty under {limit}"),
            Basis::ShareOfGoods { percent } => format!("{percent}% of the goods"),
            Basis::NoTax => "none added".into(),
            Basis::ShareOfAll { percent } => format!("{percent}% of goods, shipping and duty"),
        };
        Self { kind, amount, rule, basis: Some(basis) }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Landed {
    pub ship_to: String,
    pub lines: Vec<Charge>,
    /// An estimate; absent when any line is unknown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub total: Option<Money>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rate_date: Option<String>,
}

/// Reads "de", "DEU" or "Germany" as an ISO country code.
pub fn country_code(name: &str) -> Option<String> {
    let name = name.trim().to_uppercase();
    const NAMES: &str = "US:USA,UNITED STATES,AMERICA,美国;GB:UK,GBR,UNITED KINGDOM,BRITAIN,ENGLAND,英国;DE:DEU,GERMANY,德国;\
        FR:FRA,FRANCE,法国;CN:CHN,CHINA,中国;JP:JPN,JAPAN,日本;CA:CANADA,加拿大;AU:AUS,AUSTRALIA,澳大利亚,澳洲;IN:IND,INDIA,印度;\
        IT:ITALY,意大利;ES:SPAIN,西班牙;NL:NETHERLANDS,荷兰;AT:AUSTRIA;BE:BELGIUM;CH:SWITZERLAND,瑞士;SE:SWEDEN;NO:NORWAY;\
        DK:DENMARK;PL:POLAND;IE:IRELAND;PT:PORTUGAL;BR:BRAZIL,巴西;MX:MEXICO;SG:SINGAPORE,新加坡;KR:SOUTH KOREA,韩国;NZ:NEW ZEALAND";
    let named = NAMES.split(';').find(|entry| entry[3..].split(',').any(|known| known == name));
    let is_code = name.len() == 2 && name.bytes().all(|byte| byte.is_ascii_uppercase());
    named.map(|entry| entry[..2].to_owned()).or(is_code.then_some(name))
}

/// Shipping, duty and tax on `goods`, in the goods' currency.
pub fn charges(rules: &[ShippingRule], goods: Money, country: Option<&str>, rates: &Rates) -> Vec<Charge> {
    let covers = |code: &str| rules.iter().find(|rule| rule.to.iter().any(|to| to.eq_ignore_ascii_case(code)));
    let rule = country.and_then(|country| covers(country).or_else(|| covers("*")));
    let unknown = |kind| {
        Charge::new(kind, None, country.map_or(Basis::NoAddress, |country| Basis::NoRule { country: country.into() }))
    };
    let (Some(rule), Some(country)) = (rule, country) else {
        return [ChargeKind::Shipping, ChargeKind::Duty, ChargeKind::Tax].map(unknown).into();
    };
    let money = |major: Option<Decimal>| {
        rates.convert(Money::from_major(major?, rule.currency.unwrap_or(goods.currency))?, goods.currency)
    };
    let known = |kind, amount, basis| Charge::new(kind, Some(amount), basis);
    let shipping = match (money(rule.free_over), money(rule.shipping)) {
        (Some(limit), _) if goods.amount_minor >= limit.amount_minor => {
            known(ChargeKind::Shipping, goods.with(0), Basis::FreeFrom { country: country.into(), limit })
        }
        (_, Some(flat)) => known(ChargeKind::Shipping, flat, Basis::FlatRate { country: country.into() }),
        _ => unknown(ChargeKind::Shipping),
    };
    let duty = match (money(rule.duty_free_under), rule.duty_percent) {
        (Some(limit), _) if goods.amount_minor < limit.amount_minor => {
            known(ChargeKind::Duty, goods.with(0), Basis::DutyFreeUnder { limit })
        }
        (_, Some(percent)) => {
            known(ChargeKind::Duty, goods.percent(percent), Basis::ShareOfGoods { percent: percent.to_string() })
        }
        _ => unknown(ChargeKind::Duty),
    };
    let taxed = shipping.amount.zip(duty.amount).and_then(|(shipping, duty)| goods.plus(shipping)?.plus(duty));
    let tax = match (rule.tax_percent, taxed) {
        (Some(percent), _) if percent.is_zero() => known(ChargeKind::Tax, goods.with(0), Basis::NoTax),
        (Some(percent), Some(base)) => {
            known(ChargeKind::Tax, base.percent(percent), Basis::ShareOfAll { percent: percent.to_string() })
        }
        _ => unknown(ChargeKind::Tax),
    };
    vec![shipping, duty, tax]
}

/// The landed price of `goods`, shown in `currency` where there is a rate for it.
pub fn landed(
    rules: &[ShippingRule],
    goods: Money,
    country: &str,
    currency: Option<Currency>,
    rates: &Rates,
) -> Landed {
    let currency = currency.filter(|to| rates.convert(goods, *to).is_some()).unwrap_or(goods.currency);
    let mut lines = vec![Charge::new(ChargeKind::Goods, Some(goods), Basis::ShopPrice)];
    lines.extend(charges(rules, goods, Some(country), rates));
    for line in &mut lines {
        line.amount = line.amount.and_then(|amount| rates.convert(amount, currency));
    }
    let total = lines.iter().try_fold(Money::new(0, currency), |sum, line| sum.plus(line.amount?));
    Landed {
        ship_to: country.into(),
        lines,
        total,
        rate_date: (currency != goods.currency).then(|| rates.date.clone()),
    }
}
