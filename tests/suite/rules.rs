//! What the rules planner reads in a request.

use cartwright::turn::rules::{Amount, read};

#[test]
fn budgets_are_read_and_nothing_else_is_taken_for_one() {
    let none = [None; 3];
    let cases = [
        ("a desk under 59", [None, Some(59.0), None]),
        ("headphones for $1.2k or less", [None, Some(1200.0), None]),
        ("Five hundred dollars or less will do.", [None, Some(500.0), None]),
        ("I don't want to spend more than €40", [None, Some(40.0), None]),
        ("between $20 and $30", [Some(20.0), Some(30.0), None]),
        ("nothing less than $60", [Some(60.0), None, None]),
        ("a watch over £100", [Some(100.0), None, None]),
        ("a lamp around 50", [None, None, Some(50.0)]),
        ("台灯，预算在50元左右", [None, None, Some(50.0)]),
        ("一千九以内的底座", [None, Some(1900.0), None]),
        ("预算不超过四百元", [None, Some(400.0), None]),
        ("100到200块的耳机", [Some(100.0), Some(200.0), None]),
        ("a laptop under 15 inches", none),
        ("toys for kids under 5", none),
        ("rtx 4070 super, up to 8 gb", none),
        ("身高170左右，300ml左右", none),
    ];
    for (request, expected) in cases {
        let wish = read(request);
        assert_eq!(
            [wish.min, wish.max, wish.around].map(|amount| amount.map(|Amount { value, .. }| value)),
            expected,
            "{request}"
        );
    }
}

#[test]
fn exclusions_are_read_and_never_searched_for() {
    let cases: [(&str, &str, &[&str]); 9] = [
        ("wireless earphones under 1500 rupees, not boAt", "wireless earphones", &["boat"]),
        ("ceramic cups without handles", "ceramic cups", &["handles"]),
        ("a mouse, but nothing from Acme or Zenith", "mouse", &["acme", "zenith"]),
        ("hook case without hooks", "hook case", &[]),
        ("给孩子买双轮滑鞋", "轮滑鞋", &[]),
        ("no elastic underwear", "underwear", &["elastic"]),
        ("a do not disturb sign", "not disturb sign", &[]),
        ("I'm not sure, maybe a lamp", "lamp", &[]),
        ("想买个水杯，不要塑料的", "水杯", &["塑料"]),
    ];
    for (request, query, excluded) in cases {
        let wish = read(request);
        assert!(
            wish.things.len() == 1 && query.ends_with(&wish.things[0]) && wish.exclude == excluded,
            "{request}: {:?} without {:?}",
            wish.things,
            wish.exclude
        );
    }
}

#[test]
fn the_need_is_searched_and_not_the_story() {
    for (request, query) in [
        ("We just moved house and need a washing machine", "washing machine"),
        ("My old one broke so I need a new toaster", "new toaster"),
        ("I have an iPhone 13 and need a case", "case, iphone 13"),
        ("a kettle for my mum, she wants it in red", "kettle for mum, she wants in red"),
    ] {
        assert_eq!(read(request).things, [query]);
    }
}

#[test]
fn a_story_gives_up_the_thing_wanted() {
    for (request, query) in [
        ("my old kettle broke this morning, need a new one around 2 litres", "kettle 2 litres"),
        ("We got a labrador puppy and I need dry food for him", "dry food for puppy, labrador puppy"),
        ("It's my mother's birthday next week. She likes silver watches", "silver watches"),
        ("actually I need a toaster too", "toaster"),
        ("camping gear", "for camping"),
        ("抗皱眼霜有推荐的吗", "抗皱眼霜"),
        ("推拉门，要复古风的", "推拉门, 复古风"),
        ("黄金手绳送女朋友", "黄金手绳, 送女朋友"),
        ("美的电磁炉", "美的电磁炉"),
        ("孩子想学轮滑，推荐溜冰鞋", "溜冰鞋"),
    ] {
        assert_eq!(read(request).things, [query], "{request}");
    }
}

#[test]
fn cards_are_pointed_at_in_many_ways() {
    for (request, positions) in [("compare the first and third", [0, 2]), ("difference between 2 and 4?", [1, 3])] {
        assert_eq!(read(request).positions, positions, "{request}");
    }
    assert_eq!(read("buy 2 of the first one").quantity, 2);
}
