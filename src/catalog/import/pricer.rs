//! Settles what each row costs: its currency, its column's decimal mark, and any sale.
//! Where one of these is in doubt, the import stops and names the flag that settles it.

use anyhow::{Context, bail};
use rust_decimal::Decimal;

use super::{
    Options,
    price::{Evidence, Mark, Written},
    record::Record,
    values,
};
use crate::domain::{
    amounts::currencies_for,
    money::{Currency, Money},
    product::{Sale, Variant},
};

pub(super) const NO_PRICE: &str = "no price";

/// A price, and whether it starts a range.
type Priced = Option<(Money, bool)>;

pub(super) struct Pricer {
    currency: Option<Currency>,
    decimal: Option<Mark>,
    files: Vec<FileFacts>,
}

#[derive(Default)]
struct FileFacts {
    /// One for each of the three price columns.
    columns: [Votes; 3],
    marks: [Option<Mark>; 3],
}

#[derive(Default)]
struct Votes {
    /// How many cells show a decimal point and a decimal comma, with one of each.
    shown: [(u64, String); 2],
    unclear: Option<String>,
    /// What the currency's custom makes of the unclear cells.
    custom: Option<Mark>,
}

impl Pricer {
    pub fn new(options: &Options) -> Self {
        Self { currency: options.currency, decimal: options.decimal, files: Vec::new() }
    }

    pub fn begin_file(&mut self) {
        self.files.push(FileFacts::default());
    }

    /// Notes what a row's prices say about their columns.
    pub fn observe(&mut self, record: &Record) -> anyhow::Result<()> {
        for (column, cell) in record.prices.iter().enumerate().filter(|_| !record.is_ragged) {
            let Some((cell, written)) = cell.as_ref().and_then(|cell| Some((cell, Written::parse(cell)?))) else {
                continue;
            };
            let place = || format!("{cell:?} on line {}", record.line);
            let currency = self.currency_of(record, &written).with_context(|| format!("the price {}", place()))?;
            let votes = &mut self.files[record.file].columns[column];
            match written.evidence() {
                Evidence::None => {}
                Evidence::Shows(mark) => {
                    let (count, example) = &mut votes.shown[mark as usize];
                    if std::mem::replace(count, *count + 1) == 0 {
                        *example = place();
                    }
                }
                Evidence::Unclear(mark) => {
                    // Nobody writes "$1,299" or "₹32,999" with a decimal comma, and yen have no decimals at all.
                    let groups = currency.is_some_and(|currency| {
                        let has_sign = !written.currencies.is_empty() && currency.decimals() == 2;
                        currency.decimals() == 0
                            || (has_sign
                                && mark == Mark::Comma
                                && "USD GBP INR CNY AUD NZD SGD HKD MYR PHP THB MXN PKR".contains(currency.code()))
                    });
                    if groups {
                        votes.custom = Some(mark.other())
                    } else {
                        votes.unclear.get_or_insert_with(place);
                    }
                }
            }
        }
        Ok(())
    }

    /// Decides the decimal mark of each price column of the file just read.
    pub fn end_file(&mut self) -> anyhow::Result<()> {
        const FLAG: &str = "say which is the decimal mark with --decimal point or --decimal comma";
        let Some(file) = self.files.last_mut() else { return Ok(()) };
        for (mark, votes) in file.marks.iter_mut().zip(&file.columns) {
            let [(points, point), (commas, comma)] = &votes.shown;
            *mark = match self.decimal {
                Some(given) => Some(given),
                None if points + commas == 0 => votes.custom,
                // A stray cell is skipped and reported; more than that is a doubt about the column.
                None if points.min(commas) * 50 > points + commas => {
                    bail!("the prices mix decimal marks ({point}, {comma}); {FLAG}")
                }
                None => Some(if points > commas { Mark::Point } else { Mark::Comma }),
            };
        }
        let of_file = file.marks.iter().flatten().next().copied();
        for (mark, votes) in file.marks.iter_mut().zip(&file.columns) {
            *mark = mark.or(of_file);
            if let Some(cell) = votes.unclear.as_ref().filter(|_| mark.is_none()) {
                bail!("the price {cell} could have thousands or decimals; {FLAG}");
            }
        }
        Ok(())
    }

    /// `None` if the row's own currency cell cannot be read.
    fn currency_of(&self, record: &Record, written: &Written) -> anyhow::Result<Option<Currency>> {
        let mut possible = written.currencies.clone();
        if let Some(cell) = &record.currency {
            let named = currencies_for(cell);
            possible = if possible.is_empty() {
                named
            } else {
                named.into_iter().filter(|currency| possible.contains(currency)).collect()
            };
            if possible.is_empty() {
                return Ok(None);
            }
        }
        match (&possible[..], self.currency) {
            ([only], _) => Ok(Some(*only)),
            (_, Some(given)) if possible.is_empty() || possible.contains(&given) || iso_sign_fits(given, &possible) => {
                Ok(Some(given))
            }
            (_, Some(given)) => bail!("its sign does not fit --currency {given}"),
            ([], None) => bail!("it names no currency; give one with --currency, such as --currency USD"),
            ([first, second, ..], None) => {
                bail!("its sign could mean {first} or {second}; say which with --currency, such as --currency {first}")
            }
        }
    }

    /// The row's price in one column. Zero counts as no price.
    fn price(&self, record: &Record, column: usize) -> Result<Priced, &'static str> {
        let Some(cell) = &record.prices[column] else { return Ok(None) };
        let written = Written::parse(cell).ok_or("the price is unreadable")?;
        let amount = written
            .amount(self.files[record.file].marks[column].unwrap_or(Mark::Point))
            .ok_or("the price does not use its column's decimal mark")?;
        let currency = self
            .currency_of(record, &written)
            .ok()
            .flatten()
            .ok_or("the currency is unknown or contradicts the price")?;
        let money = Money::from_major(amount, currency).ok_or("the price is too large")?;
        Ok(money.is_price().then_some((money, written.is_from)))
    }

    /// The regular and sale prices, after the variant's surcharge and its product's discount.
    fn adjusted(&self, record: &Record, price: Priced, sale: Priced) -> Result<(Priced, Priced), &'static str> {
        let figure = |cell: Option<&String>| match cell.filter(|cell| !cell.is_empty()) {
            Some(cell) => {
                cell.replace(',', ".").parse::<Decimal>().map_err(|_| "the surcharge or discount is unreadable")
            }
            None => Ok(Decimal::ZERO),
        };
        let (more, less) =
            (figure(record.surcharge.as_ref())?, figure(record.discount.as_ref().map(|(value, _)| value))?);
        let currency = price.map(|(price, _)| price.currency).or(self.currency);
        let money = |major| Some((Money::from_major(major, currency?).filter(|money| money.is_price())?, false));
        let regular = price.map_or(Decimal::ZERO, |(price, _)| price.major()).saturating_add(more);
        let is_percent = record.discount.as_ref().is_some_and(|(_, is_percent)| *is_percent);
        let off = if is_percent { regular.saturating_mul(less) / Decimal::ONE_HUNDRED } else { less };
        Ok((
            if more.is_zero() { price } else { money(regular) },
            if less.is_zero() { sale } else { money(regular.saturating_sub(off)) },
        ))
    }

    /// Also says whether the price starts a range.
    pub fn variant(&self, record: &Record) -> Result<(Variant, bool), &'static str> {
        if record.is_ragged {
            return Err("more cells than the header has");
        }
        let (mut price, mut sale, list) = (self.price(record, 0)?, self.price(record, 1)?, self.price(record, 2));
        if record.surcharge.is_some() || record.discount.is_some() {
            (price, sale) = self.adjusted(record, price, sale)?;
        }
        let (regular, list) = if record.has_price_column {
            (price, list.unwrap_or(None))
        } else {
            (list.or_else(|fault| sale.map(|_| None).ok_or(fault))?, None)
        };
        let sale = sale.filter(|(sale, _)| {
            record.sale_is_final
                || !record.has_price_column
                || regular.is_none_or(|(regular, _)| {
                    sale.currency == regular.currency && sale.amount_minor < regular.amount_minor
                })
        });
        let (price, is_from) = sale.or(regular).ok_or(NO_PRICE)?;
        let is_higher = |other: &Money| other.currency == price.currency && other.amount_minor > price.amount_minor;
        let list_price = regular.into_iter().chain(list).map(|(money, _)| money).find(is_higher);
        let options = record.options.iter().cloned().collect();
        let mut variant = Variant {
            id: String::new(),
            sku: record.sku.clone(),
            options,
            price,
            list_price,
            in_stock: record.in_stock,
            quantity: record.quantity,
            sale: None,
        };
        if sale.is_some() && record.sale_dates.iter().any(Option::is_some) {
            let [from, until] = [0, 1]
                .map(|end| record.sale_dates[end].as_ref().map(|date| values::moment(date, end == 1)).transpose());
            let (regular, _) = regular.ok_or("a dated sale with no regular price")?;
            (variant.price, variant.list_price, variant.sale) =
                (regular, None, Some(Box::new(Sale { price, regular, from: from?, until: until? })));
        }
        Ok((variant, is_from))
    }
}

/// Many countries write "$" for a currency that is not among its commonest meanings.
fn iso_sign_fits(given: Currency, possible: &[Currency]) -> bool {
    possible.contains(&Currency::USD) && "ARS CLP COP UYU DOP JMD BRL".contains(given.code())
}
