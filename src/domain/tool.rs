//! The tools that a model may call, their arguments, and the schemas derived from them.
//! Schemas are flat and inlined, with one type a field, which every provider accepts.

use schemars::{JsonSchema, generate::SchemaSettings};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Sort {
    PriceAsc,
    PriceDesc,
    Rating,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Intent {
    Recommend,
    Evaluate,
    PriceCompare,
    LandedCost,
    CategoryIntel,
    PlaceOrder,
    QueryOrder,
    CancelOrder,
    Chat,
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Plan {
    pub tasks: Vec<Intent>,
    #[serde(default)]
    pub searches: Vec<SearchArgs>,
    /// Constraints the shopper drops, e.g. max_price
    #[serde(default)]
    pub lift: Vec<String>,
    #[serde(default)]
    pub new_subject: bool,
    /// ISO country code
    pub ship_to: Option<String>,
    #[serde(default)]
    pub remember: Vec<Remember>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Remember {
    pub text: String,
    /// The shopper's exact words
    pub evidence: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SearchArgs {
    pub query: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_price: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_price: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub currency: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_rating: Option<f64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shops: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub brand_exclude: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exclude: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub must_have: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sort: Option<Sort>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SummaryArgs {
    pub items: Vec<Chosen>,
    pub summary: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Chosen {
    #[serde(rename = "ref")]
    pub reference: String,
    #[serde(default)]
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ChatArgs {
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ComparisonArgs {
    pub refs: Vec<String>,
    pub verdict: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GuideArgs {
    pub title: String,
    pub body: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AskArgs {
    pub question: String,
    #[serde(default)]
    pub options: Vec<String>,
    #[serde(default, deserialize_with = "only_true")]
    pub closes_turn: bool,
}

fn only_true<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    Ok(Value::deserialize(deserializer)? == Value::Bool(true))
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OrderArgs {
    pub items: Vec<OrderItem>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OrderItem {
    #[serde(rename = "ref")]
    pub reference: String,
    #[serde(default = "one")]
    pub quantity: u32,
    /// Option values, e.g. "Black / M"
    pub variant: Option<String>,
}

fn one() -> u32 {
    1
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CancelArgs {
    pub order_id: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct QueryOrderArgs {
    pub order_id: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct InsightArgs {
    pub category: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WebArgs {
    pub query: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ResearchArgs {
    pub targets: Vec<String>,
    #[serde(default)]
    pub aspects: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RefsArgs {
    #[serde(default)]
    pub refs: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ShippingArgs {
    #[serde(default)]
    pub refs: Vec<String>,
    /// ISO country code
    pub ship_to: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DetailArgs {
    #[serde(rename = "ref")]
    pub reference: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReadArgs {
    pub id: String,
    #[serde(default)]
    pub from_line: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SkillArgs {
    pub name: String,
}

/// What the one model call inside `research` returns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Claims {
    pub claims: Vec<Claim>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Claim {
    pub target: String,
    pub aspect: String,
    pub claim: String,
    /// The number of the source that says so
    pub source: usize,
}

#[derive(Clone, Debug)]
pub struct ToolSpec {
    pub name: &'static str,
    pub description: &'static str,
    pub parameters: Value,
}

macro_rules! tools {
    ($($variant:ident($args:ty) $name:literal $description:literal;)*) => {
        /// A main-loop call whose arguments have been read.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        pub enum Call { $($variant($args)),* }

        impl Call {
            pub const NAMES: &[&str] = &[$($name),*];

            /// The error is written for the model, so that it can correct itself.
            pub fn parse(name: &str, arguments: &str) -> Result<Self, String> {
                match name {
                    $($name => parse_arguments(arguments).map(Self::$variant),)*
                    _ => Err(format!("There is no tool of that name. Use one of: {}.", Self::NAMES.join(", "))),
                }
            }

            pub fn name(&self) -> &'static str {
                match self { $(Self::$variant(_) => $name),* }
            }

            pub fn arguments(&self) -> String {
                match self { $(Self::$variant(arguments) => super::to_json(arguments)),* }
            }

            pub fn specs() -> Vec<ToolSpec> {
                vec![$(ToolSpec::of::<$args>($name, $description)),*]
            }
        }
    };
}

tools! {
    Search(SearchArgs) "item_search" "Search the catalog. The best matches are then priced, picked and shown.";
    Insight(InsightArgs) "category_insight" "Price bands, brands and key attributes of a category.";
    PriceCompare(RefsArgs) "price_compare" "Rank each product's offers across shops.";
    Shipping(ShippingArgs) "shipping_calc" "Estimate landed prices: shipping, duty, tax.";
    Picker(RefsArgs) "item_picker" "Pick again among this turn's results; for a bundle, the best set in budget.";
    Detail(DetailArgs) "item_detail" "One product in full.";
    QueryOrder(QueryOrderArgs) "query_order" "The shopper's orders.";
    Web(WebArgs) "web_search" "Search the web, for knowledge only.";
    Research(ResearchArgs) "research" "Sourced claims from the web about up to 3 targets.";
    Read(ReadArgs) "read_result" "Read a result that was cut.";
    Skill(SkillArgs) "load_skill" "Read a listed skill.";
    Ask(AskArgs) "ask_user" "Ask one question. closes_turn true ends the turn; otherwise the answer comes back.";
    Summary(SummaryArgs) "shopping_summary" "Finish: recommend products, best first. No items only after an empty search.";
    Chat(ChatArgs) "chat_fallback" "Finish: reply without products.";
    Comparison(ComparisonArgs) "present_comparison" "Finish: compare 2-5 products. The server fills the table.";
    Guide(GuideArgs) "present_guide" "Finish: a long buying guide in Markdown.";
    Order(OrderArgs) "create_order" "Finish: propose an order, which the shopper approves on a card.";
    Cancel(CancelArgs) "cancel_order" "Finish: propose a cancellation, which the shopper approves on a card.";
}

impl Call {
    pub fn is_write(&self) -> bool {
        matches!(self, Self::Order(_) | Self::Cancel(_))
    }

    pub fn is_terminal(&self) -> bool {
        self.is_write()
            || matches!(self, Self::Ask(AskArgs { closes_turn: true, .. }))
            || Self::answer_field(self.name()).is_some()
    }

    /// The argument whose text streams to the shopper as the answer.
    pub fn answer_field(name: &str) -> Option<&'static str> {
        match name {
            "shopping_summary" => Some("summary"),
            "chat_fallback" => Some("message"),
            "present_comparison" => Some("verdict"),
            "present_guide" => Some("body"),
            _ => None,
        }
    }

    pub fn refs(&self) -> Vec<&str> {
        match self {
            Self::Summary(args) => args.items.iter().map(|item| item.reference.as_str()).collect(),
            Self::Order(args) => args.items.iter().map(|item| item.reference.as_str()).collect(),
            Self::Comparison(ComparisonArgs { refs, .. })
            | Self::Shipping(ShippingArgs { refs, .. })
            | Self::PriceCompare(RefsArgs { refs })
            | Self::Picker(RefsArgs { refs }) => refs.iter().map(String::as_str).collect(),
            Self::Detail(args) => vec![&args.reference],
            _ => Vec::new(),
        }
    }
}

pub fn parse_arguments<T: DeserializeOwned>(arguments: &str) -> Result<T, String> {
    let mut value: Value = serde_json::from_str(arguments).map_err(|error| match error.is_eof() {
        true => "The arguments were cut off, so nothing ran. Send the call again, shorter.".to_owned(),
        false => format!("The arguments are not valid JSON ({error}), so nothing ran. Send one JSON object."),
    })?;
    if !value.is_object() {
        return Err("The arguments must be one JSON object.".into());
    }
    drop_nulls(&mut value);
    serde_path_to_error::deserialize(value).map_err(|error| {
        format!("Bad arguments: {}. Correct them and call again.", super::text::clip(&error.to_string(), 300))
    })
}

/// Models write null for an argument that they mean to leave out.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

impl ToolSpec {
    pub fn planner() -> Self {
        Self::of::<Plan>("planner", "Plan this turn.")
    }

    pub fn claims() -> Self {
        Self::of::<Claims>("report_claims", "Report what the sources say.")
    }

    fn of<T: JsonSchema>(name: &'static str, description: &'static str) -> Self {
        let settings = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
        let mut parameters = settings.into_generator().into_root_schema_for::<T>().to_value();
        simplify(&mut parameters);
        parameters.as_object_mut().map(|root| root.remove("description"));
        Self { name, description, parameters }
    }
}

fn simplify(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords
        .retain(|key, _| ["type", "properties", "items", "required", "enum", "description"].contains(&key.as_str()));
    if let Some(Value::Array(types)) = keywords.get("type").cloned() {
        keywords.insert("type".into(), types.into_iter().find(|name| name != "null").unwrap_or_default());
    }
    if let Some(Value::Array(values)) = keywords.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(Value::Object(properties)) = keywords.get_mut("properties") {
        properties.values_mut().for_each(simplify);
    }
    keywords.get_mut("items").map(simplify);
}
