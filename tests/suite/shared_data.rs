//! Recordings, requests and real shops' exports from the folder that CARTWRIGHT_TEST_DATA names.

use cartwright::{catalog::import::Options, model::stream::Assembler, outbound::status_fault};

use crate::support::*;

#[test]
#[ignore = "needs the data folder at CARTWRIGHT_TEST_DATA"]
fn every_recording_parses_whole_bytewise_and_in_random_cuts() {
    let index: Value = serde_json::from_slice(&std::fs::read(data("provider-streams/index.json")).unwrap()).unwrap();
    let mut random = fastrand::Rng::with_seed(3);
    for entry in list(index.get("files").unwrap_or(&index)) {
        let (name, expected) = (text(&entry["file"]), &entry["expected"]);
        let bytes = std::fs::read(data("provider-streams").join(name)).unwrap();
        for longest in [usize::MAX, 1, 7, 60, 900] {
            let (mut assembler, mut rest, mut streamed) = (Assembler::new(false), bytes.as_slice(), String::new());
            while !rest.is_empty() && entry["status"] == 200 {
                let (piece, after) = rest.split_at(random.usize(1..=longest).min(rest.len()));
                streamed.extend(assembler.push(piece).unwrap().into_iter().map(|piece| piece.arguments));
                rest = after;
            }
            let status = entry["status"].as_u64().unwrap() as u16;
            let reply = match if status == 200 {
                assembler.finish()
            } else {
                Err(status_fault(status, &String::from_utf8_lossy(&bytes)))
            } {
                Ok(reply) => reply,
                Err(fault) => {
                    assert!(fault.message.contains(text(&expected["error"]["message"])), "{name}: {fault}");
                    continue;
                }
            };
            let calls = reply.calls.iter().map(|call| {
                json!([call.id, call.name, call.arguments, serde_json::from_str::<Value>(&call.arguments).is_ok()])
            });
            let expected_calls = list(&expected["tool_calls"]).iter().map(|call| {
                json!([
                    call["id"],
                    call["name"],
                    if call["arguments"] == "null" { "{}" } else { text(&call["arguments"]) },
                    call["arguments_valid"]
                ])
            });
            assert_eq!(calls.collect::<Value>(), expected_calls.collect::<Value>(), "{name}");
            let usage = expected["usage"].as_object().map(|usage| json!({"input": usage["prompt_tokens"], "output": usage["completion_tokens"], "cached": usage["cached_tokens"].as_u64().unwrap_or(0)}));
            assert_eq!(
                json!([reply.text, reply.reasoning, reply.refusal, reply.finish_reason, reply.tokens, null]),
                json!([
                    expected["text"],
                    expected["reasoning"],
                    expected["refusal"],
                    expected["finish_reason"],
                    usage,
                    expected["error"]
                ]),
                "{name}"
            );
            assert!(
                name.ends_with(".json")
                    || streamed
                        == list(&expected["tool_calls"])
                            .iter()
                            .map(|call| text(&call["arguments"]))
                            .collect::<String>(),
                "{name}"
            );
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the data folder at CARTWRIGHT_TEST_DATA"]
async fn the_rules_take_every_real_request() {
    let app = TestApp::builder().start().await;
    let shopper = app.shopper().await;
    for file in std::fs::read_dir(data("requests"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| !path.ends_with("SOURCE.txt"))
    {
        for request in std::fs::read_to_string(file).unwrap().lines() {
            let wish = cartwright::turn::rules::read(request);
            println!(
                "{request}\n    {:?} without {:?} {:?}",
                wish.things,
                wish.exclude,
                [&wish.min, &wish.max, &wish.around, &wish.bare]
                    .map(|amount| amount.as_ref().map(|amount| amount.value))
            );
            assert!(wish.things.iter().all(|query| !query.split(' ').any(|word| word == "without")), "{request}");
            assert!(
                wish.max.is_none() || !["元左右", "块左右", "around"].iter().any(|word| request.contains(word)),
                "{request}"
            );
            assert_eq!(shopper.clone().says(request).await.ending().0, "finished");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the data folder at CARTWRIGHT_TEST_DATA"]
async fn every_real_export_imports_with_at_most_a_currency_and_an_encoding() {
    let files = [
        ("catalog-amazon-india/headphones.csv", "", 800..900),
        ("catalog-lazada/lazada-products.csv", "", 1000..1001),
        ("catalog-shein/shein-products.csv", "", 1000..1001),
        ("catalog-webmall/webmall_4.csv", "EUR", 184..185),
        ("catalog-zh/taobao-products.csv", "CNY", 4982..4983),
        ("catalog-zh/stoves-taobao-jd.csv", "CNY", 351..352),
        ("catalog-zh/drinks-gb18030.csv", "", 230..231),
        ("export-google-merchant/example-feed.xml", "", 4..5),
        ("export-google-merchant/sports-feed.xml", "", 15..16),
        ("export-google-merchant/feed.tsv", "", 6..7),
        ("export-shopify-csv/apparel.csv", "USD", 24..25),
        ("export-shopify-csv/earrings.csv", "SEK", 35..36),
        ("export-shopify-json/products.json", "USD", 25..26),
        ("export-shopify-json/admin-products.json", "USD", 24..25),
        ("export-woocommerce/sample_products.csv", "USD", 13..14),
        ("export-woocommerce/russian-headers.csv", "RUB", 7..8),
    ];
    for (file, currency, count) in files {
        let site = TestApp::builder().catalog("").site().await;
        let options = Options {
            currency: currency.parse().ok(),
            encoding: file.contains("gb18030").then(|| "gb18030".into()),
            ..Default::default()
        };
        let report = site.import(std::fs::read(data(file)).unwrap(), options).await.unwrap();
        assert!(count.contains(&report.products), "{file}: {report}");
        assert!(
            !file.contains("earrings")
                || site
                    .products()
                    .await
                    .values()
                    .all(|product| product["price"]["amount_minor"] == 9000 && !product.to_string().contains("70.00"))
        );
    }
}
