//! One search suite, run on the embedded indexes, on OpenSearch and on the Qdrant client.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use crate::support::{app::Builder, *};

const CATALOG: &str = "\
id,title,brand,price,rating,rating_count,in_stock
1,Cordless drill DCD771C2,Dewit,99 USD,4.8,900,yes
2,Drill holder,Dewit,9 USD,5,900,yes
3,Hammer drill,Boschy,60 EUR,5,1,yes
4,Copper pipe 1/2 in. x 12 inch,Pipely,4 USD,,,yes
5,Hiking backpack,Trekky,50 USD,4,40,yes
6,Dish washer tablets,Cleany,7 USD,,,yes
7,Mini fridge without freezer,Colda,120 USD,,,yes
8,Mini fridge with freezer,Colda,140 USD,,,yes
9,无线蓝牙耳机降噪款,声声,199 CNY,,,yes
10,蓝牙耳机保护套,声声,9 CNY,,,yes
11,Velvet settee,Sitwell,300 USD,,,yes
12,Travel mug Red,Cuppa,10 USD,4.5,50,yes
13,Travel mug Blue,Cuppa,10 USD,4.5,50,yes
14,Camp mug,Cuppa,8 USD,4.9,900,no
";

/// An `/embeddings` endpoint for which "couch" means "settee". It counts the texts that it is sent.
async fn with_embeddings(builder: Builder) -> (Builder, Arc<AtomicUsize>) {
    let count = Arc::new(AtomicUsize::new(0));
    let counter = count.clone();
    let embed = async move |axum::Json(request): axum::Json<Value>| {
        let vector = |input: &Value| {
            let mut vector = vec![0.0; 128];
            for word in text(input).to_lowercase().replace("couch", "settee").split(' ') {
                let mut random = fastrand::Rng::with_seed(xxhash_rust::xxh3::xxh3_64(word.as_bytes()));
                vector.iter_mut().for_each(|value| *value += random.f32() - 0.5);
            }
            json!({"embedding": vector})
        };
        counter.fetch_add(list(&request["input"]).len(), Ordering::Relaxed);
        axum::Json(json!({"data": list(&request["input"]).iter().map(vector).collect::<Value>()}))
    };
    let url = serve(axum::Router::new().fallback(embed)).await;
    (
        builder
            .catalog(CATALOG)
            .set("EMBEDDING__MODEL", "words")
            .set("EMBEDDING__BASE_URL", url)
            .set("SEARCH__INDEX_NAME", cartwright::domain::new_id("test")),
        count,
    )
}

async fn ids(app: &TestApp, query: &str) -> Vec<u32> {
    list(&app.nobody().get(&format!("/v1/products?{query}")).await["items"])
        .iter()
        .map(|item| text(&item["source_id"]).parse().unwrap())
        .collect()
}

async fn suite(builder: Builder) {
    let app = with_embeddings(builder).await.0.start().await;
    let firsts = [
        ("drils cordless", 1),
        ("dcd-771", 1),
        ("12in pipes", 4),
        ("1/2\" copper", 4),
        ("back pack", 5),
        ("dishwasher", 6),
        ("降噪耳机", 9),
        ("couch", 11),
    ];
    for (query, first) in firsts {
        assert_eq!(ids(&app, &format!("q={query}")).await[0], first, "{query}");
    }
    assert_eq!(ids(&app, "sort=price_desc&limit=2").await, [11, 8]);
    assert_eq!(ids(&app, "sort=rating&limit=1&min_price=20").await, [1]);
    assert_eq!(ids(&app, "q=drill&sort=price_asc").await, [3, 1]);
    for mode in ["keyword", "vector"] {
        assert_eq!(
            ids(&app, &format!("q=drill&mode={mode}&min_price=65&max_price=75&currency=USD")).await,
            [3],
            "{mode}"
        );
        assert!(ids(&app, &format!("q=drill&mode={mode}&shop=none")).await.is_empty());
    }
    let turns: [(&str, &[&str]); 6] = [
        ("a drill", &["Cordless drill DCD771C2", "Hammer drill"]),
        ("a drill, not Dewit", &["Hammer drill"]),
        ("a mini fridge without freezer", &["Mini fridge without freezer"]),
        ("蓝牙耳机", &["无线蓝牙耳机降噪款"]),
        ("a couch", &["Velvet settee"]),
        ("a trampoline", &[]),
    ];
    for (request, cards) in turns {
        let mut found: Vec<String> =
            app.shopper().await.says(request).await.cards().into_iter().map(Into::into).collect();
        found.sort();
        assert_eq!(found, cards, "{request}");
    }
    let mugs = app.shopper().await.says("a mug").await;
    assert!(mugs.cards().len() == 2 && mugs.cards()[1] == "Camp mug", "{:?}", mugs.cards());
    app.admin().send("DELETE", &app.product_path("11").await, "").await;
    assert!(!ids(&app, "q=velvet settee").await.contains(&11));
}

#[tokio::test(flavor = "multi_thread")]
async fn on_the_embedded_indexes() {
    suite(TestApp::builder()).await;
}

async fn qdrant_url() -> String {
    std::env::var("CARTWRIGHT_TEST_QDRANT").unwrap_or(qdrant::start().await.0)
}

#[tokio::test(flavor = "multi_thread")]
async fn on_the_qdrant_client() {
    suite(TestApp::builder().set("SEARCH__QDRANT_URL", qdrant_url().await)).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs OpenSearch at CARTWRIGHT_TEST_OPENSEARCH and PostgreSQL at CARTWRIGHT_TEST_POSTGRES"]
async fn on_opensearch_with_qdrant_and_postgres() {
    suite(
        TestApp::on(Database::Postgres)
            .set("SEARCH__OPENSEARCH_URL", required("CARTWRIGHT_TEST_OPENSEARCH"))
            .set("SEARCH__QDRANT_URL", qdrant_url().await),
    )
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn with_one_index_down_search_goes_on_and_says_so() {
    let (url, double) = qdrant::start().await;
    let mut site = with_embeddings(TestApp::builder().set("SEARCH__QDRANT_URL", url)).await.0.site().await;
    let broken = serve(axum::Router::new().fallback(async || axum::http::StatusCode::BAD_GATEWAY)).await;
    let healthy_keywords = site.serve().await;
    site.environment.insert("CARTWRIGHT_SEARCH__OPENSEARCH_URL".into(), broken);
    let app = site.start().await;
    let story = app.shopper().await.says("a hiking backpack").await;
    assert!(story.cards() == ["Hiking backpack"] && story.mentions("keyword search is down"));
    double.is_down.store(true, Ordering::Relaxed);
    let story = Shopper::guest(&healthy_keywords.url).await.says("a hiking backpack").await;
    assert!(story.cards() == ["Hiking backpack"] && story.mentions("vector search is down"));
    assert!(app.shopper().await.says("a hiking backpack").await.text().contains("could not be reached"));
}

#[tokio::test(flavor = "multi_thread")]
async fn only_new_text_or_a_new_model_is_embedded() {
    let (builder, count) = with_embeddings(TestApp::builder()).await;
    let mut site = builder.site().await;
    site.import(CATALOG.replace("99 USD", "89 USD").replace("Camp mug", "Enamel mug"), Default::default())
        .await
        .unwrap();
    std::fs::remove_dir_all(site.data_dir().join("index")).unwrap();
    site.open().await.catalog.sync(Default::default()).await.unwrap();
    assert_eq!(count.load(Ordering::Relaxed), 15);
    site.environment.insert("CARTWRIGHT_EMBEDDING__MODEL".into(), "another".into());
    site.open().await.catalog.sync(Default::default()).await.unwrap();
    assert_eq!(count.load(Ordering::Relaxed), 29);
}

#[tokio::test(flavor = "multi_thread")]
async fn without_its_model_search_works_by_keywords_and_says_so() {
    let no_model = tempfile::tempdir().unwrap();
    let site = TestApp::builder().set("EMBEDDING__MODEL", no_model.path().display()).site().await;
    assert!(site.import(CATALOG, Default::default()).await.unwrap().to_string().contains("keywords only"));
    assert_eq!(ids(&site.start().await, "q=backpack").await, [5]);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "downloads the default embedding model"]
async fn the_default_model_finds_by_meaning() {
    let app = TestApp::builder().catalog(CATALOG).set("EMBEDDING__MODEL", "").start().await;
    assert_eq!(ids(&app, "q=coffee cup for commuting&limit=2").await.iter().sum::<u32>(), 12 + 13);
}

#[tokio::test(flavor = "multi_thread")]
async fn accessories_and_near_misses_get_no_card() {
    let titles = [
        "Whirla 6 kg Top Loading Washing Machine (Grey)",
        "Universal Washing Machine Outlet Drain Hose",
        "Heavy Duty Washing Machine/Refrigerator/Fridge Stand",
        "Earphones for All Smartphones",
        "Laptop Sleeve 15 inch",
        "Folding Chair",
        "Steering Wheel Cover",
        "Women's Running Shoes",
        "Keyboard Red Switch",
        "瑜伽服套装带胸垫",
        "Glass Lunch Box, Microwave Safe",
    ];
    let catalog: String = titles.iter().map(|title| format!("{title},9 USD\n")).collect();
    let app = TestApp::builder().catalog(&format!("title,price\n{catalog}")).start().await;
    assert_eq!(app.shopper().await.says("cheapest washing machine").await.cards(), titles[..1]);
    assert_eq!(app.shopper().await.says("a keyboard in red").await.cards(), titles[8..9]);
    for request in [
        "a refrigerator",
        "a phone",
        "a laptop",
        "a folding wheelchair",
        "running shoes for men",
        "瑜伽垫",
        "a microwave",
    ] {
        assert_eq!(app.shopper().await.says(request).await.cards(), [""; 0], "{request}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_title_is_read_for_what_the_product_is() {
    let held = [
        ("an acoustic guitar", "Juno Acoustic Guitar, 38 Inch, with Bag and Strings"),
        ("a phone under $10", "Nova 3 (Blue, 4GB RAM, 64GB Storage)"),
        ("a pen holder", "Rotating Pen Holder Desk Storage Box"),
        ("xbox series x", "Xbox Series X Gaming Console"),
        ("a 1TB hard disk", "Orbit 1 TB External Hard Drive"),
        ("a toilet brush", "Nook Toilet Brush / Holder, Black"),
        ("a printer for my homework", "Inko Colour Printer"),
        ("soundbar 120 watt", "Volta Sound Bar 120W"),
        ("蜜桃乌龙茶", "山间蜜桃乌龙茶果香袋泡茶"),
        ("55寸电视", "星河55英寸高清液晶电视"),
        ("手机壳", "适用苹果手机壳透明防摔"),
    ];
    let others = [
        "Bronze Acoustic Guitar Strings",
        "Xbox Series S Bundle",
        "Orbit 2 TB External Hard Drive, USB 3.1, 1 Year Warranty",
        "Monitor, 3840 x 2160 Pixels, M7",
        "Aquarium Water Test Kit",
        "Piggy Bank",
        "Wine Pourer",
        "男士缓震篮球鞋",
        "商用油烟净化器",
        "平板电脑支架苹果iPad系列背夹",
    ];
    let filler = (0..200).map(|number| format!("Sundry item {}", number + 100));
    let titles = held.iter().map(|(_, title)| *title).chain(others).map(str::to_owned).chain(filler);
    let catalog: String = titles.map(|title| format!("\"{title}\",9 USD\n")).collect();
    let app = TestApp::builder().catalog(&format!("title,price\n{catalog}")).start().await;
    for (request, title) in held {
        assert_eq!(app.shopper().await.says(request).await.cards(), [title]);
    }
    for request in ["a Pixel 7", "a pregnancy test kit", "a power bank", "wine", "篮球", "空气净化器", "想买个iPad"]
    {
        assert_eq!(app.shopper().await.says(request).await.cards(), [""; 0], "{request}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn ucp_filters_and_choices_hold_on_each_variant() {
    let app = TestApp::builder().start().await;
    let id = app.products().await["tee"]["id"].clone();
    let call = async |tool: &str, catalog: Value| {
        let arguments = json!({"meta": {"ucp-agent": {"profile": "https://agent.example/"}}, "catalog": catalog});
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}});
        let request =
            app.nobody().request("POST", "/mcp").header("accept", "application/json, text/event-stream").json(&body);
        request.send().await.unwrap().json::<Value>().await.unwrap()["result"]["structuredContent"].take()
    };
    let cheap = call("search_catalog", json!({"query": "shirt", "filters": {"price": {"max": 1600}}})).await;
    assert_eq!(titles(&cheap["products"][0]["variants"]), ["Black / S"]);
    let kettles = call("lookup_catalog", json!({"ids": [id], "filters": {"categories": ["Kettles"]}})).await;
    assert_eq!(kettles["products"], json!([]));
    let selected = json!([{"name": "Color", "label": "Pink"}, {"name": "Size", "label": "M"}]);
    let relaxed = call("get_product", json!({"id": id, "selected": selected, "preferences": ["Size", "Color"]})).await;
    assert_eq!(titles(&relaxed["product"]["variants"]), ["Black / M"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_broader_category_hides_no_match() {
    let catalog =
        "title,category,price\nArco Wireless Earbuds,Headphones,20 USD\nBeam Wireless Earbuds,Electronics,30 USD\n";
    let app = TestApp::builder().catalog(catalog).start().await;
    assert_eq!(app.shopper().await.says("wireless earbuds").await.cards().len(), 2);
}
