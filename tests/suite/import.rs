//! Importing: any shop's export in, the same products out, and nothing lost or leaked.

use cartwright::catalog::import::{Options, price::Mark};
use proptest::{prelude::*, strategy::ValueTree};

use crate::support::{
    app::{KITCHEN, Site},
    *,
};

async fn empty() -> Site {
    TestApp::builder().catalog("").site().await
}

fn in_currency(code: &str) -> Options {
    Options { currency: Some(code.parse().unwrap()), ..Default::default() }
}

fn replacing(force: bool) -> Options {
    Options { shop: Some("default".into()), replace: true, force, ..Default::default() }
}

async fn prices(site: &Site) -> Vec<(String, i64)> {
    site.products()
        .await
        .into_iter()
        .map(|(id, product)| (id, product["price"]["amount_minor"].as_i64().unwrap()))
        .collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_file_gives_the_same_products_however_it_was_saved() {
    let clean = "id,title,price\n1,Café mug,1299.5\n2,\"Pan, 12\"\"\",8\n";
    let mut workbook = rust_xlsxwriter::Workbook::new();
    workbook.add_worksheet().write(0, 0, "Notes").unwrap();
    let sheet = workbook.add_worksheet();
    sheet.write(0, 0, "Spring list").unwrap().write_row(2, 1, ["ID", "Title", "Price"]).unwrap();
    sheet
        .write_column(3, 1, [1, 2])
        .unwrap()
        .write_column(3, 2, ["Café mug", "Pan, 12\""])
        .unwrap()
        .write_column(3, 3, [1299.5, 8.0])
        .unwrap();
    let saved: [(Vec<u8>, Option<&str>); 8] = [
        ("\u{feff}Spring list;;\r\n\r\n ID ;TITLE;Price (EUR)\r\n1;Café mug;1.299,50\r\n;;\r\n2;\"Pan, 12\"\"\";8,00\r\n".into(), None),
        ("sep=|\nid|product name|price\n1|Caf&eacute; <b>mug</b>|€ 1,299.50\n2|Pan, 12\"|8 €".into(), None),
        ("\u{feff}id\ttitle\tprice\n1\tCafé mug\t1.2995E+03\n2\tPan, 12\"\t8\n".encode_utf16().flat_map(u16::to_le_bytes).collect(), None),
        (encoding_rs::WINDOWS_1252.encode(clean).0.into(), Some("windows-1252")),
        (r#"{"count": 2, "products": [{"id": 1, "name": "Café mug", "price": 1299.5}, {"id": "2", "name": "Pan, 12\"", "price": {"amount": "8", "currency": "EUR"}}]}"#.into(), None),
        ("{\"id\": 1, \"title\": \"Café mug\", \"price\": 1299.5}\n\n{\"id\": 2, \"title\": \"Pan, 12\\\"\", \"price\": 8}\n".into(), None),
        (r#"<feed xmlns:g="g"><entry><g:id>1</g:id><title>Caf&#233; mug</title><g:shipping><g:price>3 EUR</g:price></g:shipping><g:price>1299.50 EUR</g:price></entry>
            <entry><g:id>2</g:id><title><![CDATA[Pan, 12"]]></title><g:price>8 EUR</g:price></entry></feed>"#.into(), None),
        (workbook.save_to_buffer().unwrap(), None),
    ];
    let reference = empty().await;
    reference.import(clean, in_currency("EUR")).await.unwrap();
    assert_eq!(prices(&reference).await, [("1".into(), 129_950), ("2".into(), 800)]);
    for (bytes, encoding) in saved {
        let report =
            reference.import(&bytes, Options { encoding: encoding.map(Into::into), ..in_currency("EUR") }).await;
        assert_eq!(
            report.map(|report| (report.unchanged, report.products)),
            Ok((2, 2)),
            "{}",
            String::from_utf8_lossy(&bytes)
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn doubt_stops_the_import_and_names_the_flag_that_settles_it() {
    let site = empty().await;
    let doubts: [(&[u8], &str); 9] = [
        (b"title,price\nMug,12\n", "--currency"),
        (b"title,price\nMug,$12\n", "--currency"),
        (b"title,price\nMug,1.299 EUR\n", "--decimal"),
        (b"title;price\nMug;1,50 EUR\nPan;2.50 EUR\n", "--decimal"),
        (b"title,Price (USD),Price (EUR)\nMug,12,11\n", "--map price="),
        (b"title,cost\nMug,12 EUR\n", "--map price="),
        (b"wording,price\nMug,12 EUR\n", "--map title="),
        (b"title,price\nCaf\xe9,12 EUR\n", "--encoding"),
        (b"title,price\n\"Mug,12 EUR\nPan,3 EUR\n", "never closed"),
    ];
    for (content, flag) in doubts {
        let error = site.import(content, Options::default()).await.unwrap_err();
        assert!(error.contains(flag), "{error}");
    }
    assert_eq!(site.export().await, "");
    site.import("id,title,price\na,Mug,1.299 EUR\n", Options { decimal: Some(Mark::Comma), ..Default::default() })
        .await
        .unwrap();
    site.import("id;title;price\nb;Sofa;1.299 EUR\nc;Pan;2,50 EUR\n", Options::default()).await.unwrap();
    site.import("id,title,price\nd,TV,\"₹1,32,999\"\ne,Tea,35 to 49 CNY\n", Options::default()).await.unwrap();
    assert_eq!(
        prices(&site).await.iter().map(|(_, price)| *price).collect::<Vec<_>>(),
        [129_900, 129_900, 250, 13_299_900, 3500]
    );
    assert_eq!(site.products().await["e"]["price_from"], true);
}

#[tokio::test(flavor = "multi_thread")]
async fn skipped_rows_are_reported_with_line_and_reason() {
    for ending in ["\n", "\r\n"] {
        let rows = [
            "id,title,price",
            "1,\"Two",
            "lines\",5 USD",
            "",
            "2,Free,0 USD",
            "3,Vague,ask us",
            "1,Again,6 USD",
            "4,,7 USD",
            "5,Pan,1,299 USD",
            "",
        ];
        let report = empty().await.import(rows.join(ending), Options::default()).await.unwrap();
        let lines: Vec<(&str, u64)> =
            report.examples.iter().map(|example| (example.reason.as_str(), example.line)).collect();
        assert_eq!(
            lines,
            [
                ("duplicate of a later row", 2),
                ("more cells than the header has", 9),
                ("no price", 5),
                ("no title", 8),
                ("the price is unreadable", 6)
            ]
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn variants_fold_sales_keep_their_dates_and_nothing_private_comes_in() {
    let site = empty().await;
    let shopify = "Handle,Title,Body (HTML),Vendor,Option1 Name,Option1 Value,Variant Price,Variant Inventory Tracker,Variant Inventory Qty,Cost per item,Status\n\
        tee,Tee,<p>Soft<script>PRIVATE</script></p>,Acme,Size,S,10,shopify,0,PRIVATE,active\ntee,,,,,M,12,shopify,4,PRIVATE,\ntee,,,,,,,,,,\nhat,PRIVATE,,,Title,Default Title,5,,,,draft\n";
    let woocommerce = "ID,Type,SKU,Name,Published,Sale price,Regular price,Date sale price ends,Parent,Attribute 1 name,Attribute 1 value(s),Purchase note,Download 1 URL,Meta: cost\n\
        8,variation,,Cap - Red,1,,9,,cap,Color,Red,,,\n7,variable,cap,Cap,1,,,,,Color,\"Red, Blue\",PRIVATE,,\n\
        9,simple,,Song,1,1,3,2999-01-01,,,,,https://PRIVATE.example,PRIVATE\n10,simple,,Album,1,2,6,2011-01-01,,,,,,\n11,simple,,PRIVATE,0,,6,,,,,,,\n";
    let table = "sku,name,price,Supplier,Cost price,Notes,Scent family\nsoap,Soap,4,PRIVATE,PRIVATE,PRIVATE,Citrus\n";
    for content in [shopify, woocommerce] {
        site.import(content, in_currency("USD")).await.unwrap();
    }
    let report =
        site.import(table, Options { map: vec!["attribute=Scent family".into()], ..in_currency("USD") }).await.unwrap();
    assert_eq!(Vec::from_iter(report.ignored_columns), ["Cost price", "Notes", "Supplier"]);
    assert_eq!(
        prices(&site).await,
        [("10", 600), ("7", 900), ("9", 100), ("soap", 400), ("tee", 1200)].map(|(id, price)| (id.to_owned(), price))
    );
    let products = site.products().await;
    assert_eq!(
        (&products["tee"]["variants"][1]["options"], &products["tee"]["description"]),
        (&json!({"Size": "M"}), &json!("Soft"))
    );
    assert_eq!(products["soap"]["attributes"], json!({"Scent family": "Citrus"}));
    assert!(!site.export().await.to_uppercase().contains("PRIVATE"));
}

stories! {
    async fn replace_touches_one_shop_and_never_wipes_it_by_accident(database: Database) {
        let site = TestApp::on(database).site().await;
        site.import("id,title,price\nx,Other mug,3 USD\n", Options { shop: Some("other".into()), ..Default::default() }).await.unwrap();
        let (before, two_rows) = (site.export().await, "id,title,price\nsteel,Steel kettle,41 USD\nnew,Teapot,9 USD\n");
        let refusals = [("id,title,price\n", true, "no rows"), ("id,title,price\na,A,1 USD\nb,B,?\nc,C,?\n", true, "most rows were skipped"), (two_rows, false, "--force")];
        for (content, force, cause) in refusals {
            let error = site.import(content, replacing(force)).await.unwrap_err();
            assert!(error.contains(cause) && site.export().await == before, "{error}");
        }
        assert_eq!(site.import(KITCHEN, replacing(false)).await.unwrap().unchanged, 11);
        let id = site.products().await["steel"]["id"].clone();
        let report = site.import(two_rows, replacing(true)).await.unwrap();
        assert_eq!((report.added, report.updated, report.removed, &site.products().await["steel"]["id"]), (1, 1, 10, &id));
        assert_eq!(titles(&site.start().await.nobody().get("/v1/products?sort=price_asc").await["items"]), ["Other mug", "Teapot", "Steel kettle"]);
    }

    async fn a_killed_import_leaves_the_old_catalog_whole_while_turns_go_on(database: Database) {
        let app = TestApp::on(database).start().await;
        let (before, rows) = (app.export().await, (0..12_000).map(|number| format!("{number},Kettle {number},9 USD\n")).collect::<String>());
        let (stalls, mut stalled) = tokio::sync::mpsc::unbounded_channel();
        let calls = std::sync::Arc::new(std::sync::atomic::AtomicUsize::new(0));
        let embeddings = async move |axum::Json(request): axum::Json<Value>| {
            if calls.fetch_add(1, std::sync::atomic::Ordering::Relaxed) > 10 {
                stalls.send(()).unwrap();
                std::future::pending::<()>().await;
            }
            axum::Json(json!({"data": vec![json!({"embedding": [1.0]}); list(&request["input"]).len()]}))
        };
        let mut import = app.command(&["import", &app.file("big.csv", format!("id,title,price\n{rows}"))]);
        import.env("CARTWRIGHT_EMBEDDING__MODEL", "remote").env("CARTWRIGHT_EMBEDDING__BASE_URL", serve(axum::Router::new().fallback(embeddings)).await);
        let mut importing = import.spawn().unwrap();
        stalled.recv().await;
        assert_eq!(app.shopper().await.says("a kettle").await.cards().len(), 3);
        importing.kill().await.unwrap();
        assert_eq!(app.export().await, before);
        app.import("id,title,price\nnew,Teapot,9 USD\n", Options::default()).await.unwrap();
        assert_eq!(app.products().await.len(), 12);
    }

    async fn the_operator_previews_imports_and_removes_over_http(database: Database) {
        let app = TestApp::on(database).catalog("").start().await;
        let (admin, file) = (app.admin(), "Wording,Price\nIron teapot,31\n");
        let (_, preview) = admin.send("POST", "/v1/admin/imports?preview=true", file).await;
        assert!(text(&preview["problem"]).contains("--map title=") && preview["columns"][1]["field"] == "price");
        let (_, started) = admin.send("POST", "/v1/admin/imports?shop=tea&currency=GBP&map=title%3DWording", file).await;
        let path = format!("/v1/admin/imports/{}", text(&started["id"]));
        assert_eq!(eventually("the report", async || admin.get(&path).await.get("report").cloned()).await["added"], 1);
        assert_eq!(admin.get("/v1/admin/shops").await["shops"], json!([{"name": "tea", "products": 1, "takes_orders": false}]));
        app.shopper().await.says("a piano").await;
        assert_eq!(admin.get("/v1/admin/misses").await["misses"][0]["query"], "piano");
        assert_eq!(admin.get("/v1/admin/stats").await["stop_reasons"], json!({"finished": 1}));
        assert_eq!(admin.send("DELETE", &app.product_path("Iron teapot").await, "").await.0, 204);
        assert_eq!(admin.get("/v1/products?q=teapot").await["items"], json!([]));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_export_imports_to_the_same_catalog() {
    let row = (
        "\\PC{0,20}",
        crate::money::money(),
        0..4_u8,
        prop::option::of(0..9_u32),
        prop::option::of("2(011|999)-01-01"),
    );
    let mut runner = proptest::test_runner::TestRunner::new(crate::money::seeded(1));
    let (original, copy) = (empty().await, empty().await);
    for shop in ["one", "two"] {
        let mut file = csv::Writer::from_writer(Vec::new());
        file.write_record(["item_group_id", "title", "price", "sale_price", "size", "quantity", "sale_end"]).unwrap();
        for (number, (title, money, size, quantity, until)) in
            prop::collection::vec(&row, 300).new_tree(&mut runner).unwrap().current().into_iter().enumerate()
        {
            let [price, sale] = [money, money.with(money.amount_minor / 2)]
                .map(|money| format!("{} {}", money.major(), money.currency));
            file.serialize((
                format!("{}{}", number / 8, money.currency),
                format!("Item {title}"),
                price,
                sale,
                size,
                quantity,
                until,
            ))
            .unwrap();
        }
        original
            .import(file.into_inner().unwrap(), Options { shop: Some(shop.into()), ..Default::default() })
            .await
            .unwrap();
    }
    let exported = original.export().await;
    copy.import(&exported, Options::default()).await.unwrap();
    assert!(exported.lines().count() > 200 && copy.export().await == exported);
    assert_eq!(original.import(&exported, Options::default()).await.unwrap().updated, 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_price_is_the_one_that_the_shop_charges() {
    let mut workbook = rust_xlsxwriter::Workbook::new();
    workbook.add_worksheet().write_row_matrix(0, 0, [["name", "price"], ["Saw", "12"]]).unwrap();
    workbook
        .add_worksheet()
        .set_hidden(true)
        .write_row_matrix(0, 0, [["sku", "name", "price"], ["1", "Saw", "4"]])
        .unwrap();
    let files: [Vec<u8>; 10] = [
r#"[{"name": "Saw", "prices": {"price": "1200", "regular_price": "2000", "currency_code": "USD", "currency_minor_unit": 2}}]"#.into(),
"name,price,special price,special to date\nSaw,12,4,5/1/20\n".into(),
        workbook.save_to_buffer().unwrap(),
        "name,Price,Selling Price\nSaw,4,12\n".into(),
        "name,List Price,Regular Price,Sale Price\nSaw,20,12,\n".into(),
        "name,Price,Sale Price,On Sale\nSaw,12,4,No\n".into(),
        "Brand,Acme,Status,final\nArt.-Nr.,Bezeichnung,EK-Preis,VK-Preis\n1,Saw,4,12\n".into(),
        "Typ,Name,Veröffentlicht,Angebotspreis,Regulärer Preis,\"Datum, an dem Angebotspreis endet\"\nsimple,Saw,1,4,12,25 Mar 2020\n".into(),
        r#"{"product": {"handle": "saw", "title": "Saw", "price_min": 1200, "variants": [{"option1": "Default Title", "price": 1200}]}}"#.into(),
        r#"{"results": 1, "products": [{"name": "Saw", "pricing": {"price": 12, "cost": 4}, "dimensions": {"supplier_cost": 4}}]}"#.into(),
    ];
    for file in files {
        let site = empty().await;
        site.import(&file, in_currency("USD")).await.unwrap();
        let products = Vec::from_iter(site.products().await.into_values());
        assert!(
            products.len() == 1
                && products[0]["price"]["amount_minor"] == 1200
                && !products[0].to_string().contains("cost"),
            "{products:?}"
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_product_that_turns_draft_leaves_and_one_on_a_broken_row_stays() {
    let site = empty().await;
    let file = |second: &str, third: &str| {
        format!("id,title,price,status\n1,Saw,5 USD,active\n2,Axe,5 USD,{second}\n3,{third},5 USD,active\n")
    };
    site.import(file("active", "Awl"), Options::default()).await.unwrap();
    site.import(file("draft", "Awl"), Options::default()).await.unwrap();
    site.import(file("draft", "Awl, big"), replacing(false)).await.unwrap();
    assert_eq!(Vec::from_iter(site.products().await.into_keys()), ["1", "3"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn other_platforms_variants_keep_their_own_prices() {
    let files = [
        // Wix
        "handleId,fieldType,name,price,surcharge,discountMode,discountValue,productOptionName1,productOptionDescription1\n\
a,Product,Cap,20,,PERCENT,50,Size,S;M\na,Variant,,,4,,,,S\na,Variant,,,10,,,,M\n",
        // BigCommerce
        "Item,ID,Name,Options,Inventory Tracking,Price\nProduct,7,Cap,,variant,12\nImage,3,,,,\n\
Variant,1,,Type=Swatch|Name=Size|Value=S,,\nVariant,7,,Type=Swatch|Name=Size|Value=M,,15\n",
        // Squarespace
        "Product ID [Non Editable],Variant ID [Non Editable],Title,SKU,Option Name 1,Option Value 1,Price\na,1,Cap,s,Size,S,12\n,2,,m,Size,M,15\n",
        // eBay
        "Item number,Title,Variation details,Current price\n9,Cap,Size=S;M,12\n9,Cap,Size=S,12\n9,Cap,Size=M,15\n",
        // Magento
        "sku,store_view_code,name,visibility,price,configurable_variations\ns,,Cap S,Not Visible Individually,12,\n\
m,,Cap M,Not Visible Individually,15,\nm,de,Kappe,,9,\nc,,Cap,Catalog,,\"sku=s,Size=S|sku=m,Size=M\"\n",
        // A spreadsheet with a sum under it
        "name,parent,size,price,status\nCap,c,S,12,In Stock\nCap,c,M,15,Out of Stock\nTotal,,,27,\n",
    ];
    for file in files {
        let site = empty().await;
        site.import(file, in_currency("USD")).await.unwrap();
        let variants = |product: &Value| {
            let variant = |one: &Value| json!([product["title"], one["options"]["Size"], one["price"]["amount_minor"]]);
            list(&product["variants"]).iter().map(variant).collect::<Vec<_>>()
        };
        let found: Value = site.products().await.values().flat_map(variants).collect();
        assert_eq!(found, json!([["Cap", "S", 1200], ["Cap", "M", 1500]]), "{file}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_export_of_several_shops_imports_whole_or_not_at_all() {
    let (source, target) = (empty().await, empty().await);
    for shop in ["north", "south"] {
        source
            .import("title,price\nSaw,5 USD\n", Options { shop: Some(shop.into()), ..Default::default() })
            .await
            .unwrap();
    }
    let spoil = |line: &str| if line.contains("south") { line.replace("500", "0") } else { line.into() };
    let spoilt: Vec<String> = source.export().await.lines().map(spoil).collect();
    assert!(target.import(spoilt.join("\n"), Options::default()).await.is_err());
    assert_eq!(target.export().await, "");
}

#[tokio::test(flavor = "multi_thread")]
async fn groups_follow_what_a_product_is_and_not_its_price() {
    let site = empty().await;
    let is_grouped = async |shop: &str, row: &str| {
        let options = Options { shop: Some(shop.into()), ..Default::default() };
        site.import(format!("id,title,brand,price\n{shop},{row} USD\n"), options).await.unwrap();
        site.export().await.contains("\"group\"")
    };
    assert!(!is_grouped("north", "Brewly Swift 200 Kettle,Brewly,30").await);
    assert!(is_grouped("south", "Brewly Swift 200 Kettle,,31").await);
    assert!(is_grouped("south", "Brewly Swift 200 Kettle,,29").await);
    assert!(!is_grouped("south", "Swift 200 Kettle,,29").await, "without its maker it could be anyone's");
}
