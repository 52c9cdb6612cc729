//! Reads a price as people write it: "₹32,999", "1.299,00 €", "19.99 USD", "1.5E+03", "35 to 49".
//! The decimal mark comes from outside, and a cell that contradicts it is refused, never guessed at.

use std::str::FromStr;

use rust_decimal::Decimal;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::domain::{amounts::currencies_for, money::Currency, text};

/// The decimal mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Mark {
    #[value(alias = ".")]
    Point,
    #[value(alias = ",")]
    Comma,
}

impl Mark {
    fn of(character: char) -> Self {
        if character == ',' { Self::Comma } else { Self::Point }
    }

    pub fn other(self) -> Self {
        if self == Self::Comma { Self::Point } else { Self::Comma }
    }
}

/// What one cell says about its column's decimal mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    None,
    Shows(Mark),
    /// As in "1,299", where this mark may group thousands or start decimals.
    Unclear(Mark),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Written {
    /// Digits, points and commas.
    figure: String,
    exponent: Option<i32>,
    /// What its sign can mean; empty if it has none.
    pub currencies: Vec<Currency>,
    /// It is the low end of a range.
    pub is_from: bool,
}

impl Written {
    /// `None` if the cell is anything but one price or one range of prices.
    pub fn parse(cell: &str) -> Option<Self> {
        let cell = text::fold(cell);
        let cell = cell.trim().trim_start_matches('\'');
        let (mut price, rest) = Self::first(cell)?;
        if !rest.is_empty() {
            let rest = ["to", "-", "–", "—", "~", "到", "至"].iter().find_map(|joint| rest.strip_prefix(joint))?;
            let (high, _) = Self::first(rest).filter(|(_, rest)| rest.is_empty())?;
            price.is_from |= high.figure != price.figure;
            if price.currencies.is_empty() {
                price.currencies = high.currencies;
            }
        }
        Some(price)
    }

    /// The first price in the text, and what follows it.
    fn first(text: &str) -> Option<(Self, &str)> {
        let mut start = text.find(|c: char| c.is_ascii_digit())?;
        // ".99", but not "Rs.99".
        if text[..start].strip_suffix(['.', ',']).is_some_and(|before| !before.ends_with(char::is_alphabetic)) {
            start -= 1;
        }
        let length =
            text[start..].find(|c: char| !c.is_ascii_digit() && !".,' ".contains(c)).unwrap_or(text.len() - start);
        let figure = text[start..start + length].trim_end_matches(['.', ',', ' ', '\'']);
        let mut groups = figure.split([' ', '\'']).skip(1);
        if groups.any(|group| group.split(['.', ',']).next().is_none_or(|digits| digits.len() != 3)) {
            return None;
        }
        let mut rest = &text[start + figure.len()..];
        let mut exponent = None;
        if let Some(power) = rest
            .strip_prefix('e')
            .filter(|power| power.trim_start_matches(['+', '-']).starts_with(|c: char| c.is_ascii_digit()))
        {
            let end = power.char_indices().skip(1).find(|(_, c)| !c.is_ascii_digit()).map_or(power.len(), |(at, _)| at);
            (exponent, rest) = (Some(power[..end].parse::<i8>().ok()?.into()), &power[end..]);
        }
        // "29,-" is a whole amount.
        let rest = [",-", ".-", ":-", "/-", ",–"].iter().find_map(|dash| rest.strip_prefix(dash)).unwrap_or(rest);
        let end = match rest.contains(|c: char| c.is_ascii_digit()) {
            true => rest.find(['-', '–', '—', '~', '到', '至']).into_iter().chain(rest.find("to")).min()?,
            false => rest.len(),
        };
        let mut price =
            Self { figure: figure.replace([' ', '\''], ""), exponent, currencies: Vec::new(), is_from: false };
        for word in [&text[..start], &rest[..end]].iter().flat_map(|words| words.split_whitespace()) {
            let sign = word.trim_end_matches(['起', '+', '*']);
            price.is_from |= word.ends_with(['起', '+']) || text::listed("from ab", sign);
            if sign.is_empty() || text::listed("from ab us", sign) {
                continue;
            }
            let named = currencies_for(sign);
            if named.is_empty() {
                return None;
            } else if price.currencies.is_empty() || named.len() < price.currencies.len() {
                price.currencies = named;
            }
        }
        Some((price, &rest[end..]))
    }

    pub fn evidence(&self) -> Evidence {
        let figure = &self.figure;
        let Some(last) = figure.rfind(['.', ',']).filter(|_| self.exponent.is_none()) else { return Evidence::None };
        let (whole, character) = (&figure[..last], figure.as_bytes()[last] as char);
        let mark = Mark::of(character);
        if whole.contains(character) {
            Evidence::Shows(mark.other())
        } else if figure.len() - last != 4 || !(1..=3).contains(&whole.len()) || whole.starts_with('0') {
            Evidence::Shows(mark)
        } else {
            Evidence::Unclear(mark)
        }
    }

    /// `None` if the cell cannot be read with this decimal mark.
    pub fn amount(&self, mark: Mark) -> Option<Decimal> {
        if let Some(exponent) = self.exponent {
            return Decimal::from_scientific(&format!("{}e{exponent}", self.figure.replace(',', "."))).ok();
        }
        let (point, separator) = if mark == Mark::Point { ('.', ',') } else { (',', '.') };
        let (whole, fraction) = self.figure.split_once(point).unwrap_or((&self.figure, "0"));
        // Indian grouping has pairs before its last three digits.
        let sizes: Vec<usize> = whole.split(separator).map(str::len).collect();
        let is_grouped = match sizes[..] {
            [_] => true,
            [1..=3, ref middle @ .., 3] => middle.iter().all(|size| matches!(size, 2 | 3)) && !whole.starts_with('0'),
            _ => false,
        };
        Decimal::from_str(&format!("0{}.{fraction}", whole.replace(separator, ""))).ok().filter(|_| is_grouped)
    }
}
