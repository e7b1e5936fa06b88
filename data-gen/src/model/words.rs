//! Invented names of people, places and firms. The pools are as large as those of official data, and their
//! words about as long, so that they compress and hash no better.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use crate::random::{Rng, Seed, Stream};
use crate::text::Text;

const GIVEN_NAMES: u32 = 8_600;
const FAMILY_NAMES: u32 = 13_300;
pub(crate) const NAME_PAIRS: u32 = GIVEN_NAMES * FAMILY_NAMES;
pub(crate) const INDUSTRIES: u32 = 102;
pub(crate) const TAX_BRACKETS: u32 = 10;
pub(crate) const TAX_RATES: u32 = TAX_REGIONS.len() as u32 * TAX_BRACKETS;

#[rustfmt::skip]
pub(crate) const STATES: [&str; 61] = [
    "AK", "AL", "AR", "AZ", "CA", "CO", "CT", "DC", "DE", "FL", "GA", "HI", "IA", "ID", "IL", "IN", "KS",
    "KY", "LA", "MA", "MD", "ME", "MI", "MN", "MO", "MS", "MT", "NC", "ND", "NE", "NH", "NJ", "NM", "NV",
    "NY", "OH", "OK", "OR", "PA", "RI", "SC", "SD", "TN", "TX", "UT", "VA", "VT", "WA", "WI", "WV", "WY",
    "Alberta", "British Columbia", "Manitoba", "New Brunswick", "Newfoundland", "Nova Scotia", "Nunavut",
    "Ontario", "Quebec", "Saskatchewan",
];

#[rustfmt::skip]
pub(crate) const STREET_KINDS: [&str; 14] = [
    "Alley", "Avenue", "Boulevard", "Causeway", "Circle", "Close", "Drive", "Gardens", "Lane", "Parade",
    "Road", "Square", "Street", "Terrace",
];

/// Under the top-level domains reserved for examples, so that no address is anyone's.
#[rustfmt::skip]
pub(crate) const MAIL_HOSTS: [&str; 24] = [
    "air.test", "attic.test", "bee.example", "bottle.test", "courier.test", "dove.example", "e-post.test",
    "example.com", "example.net", "example.org", "fox.example", "inbox.test", "ink.test", "kite.example",
    "mail.example", "note.test", "owl.example", "pigeon.test", "quill.test", "relay.test", "stamp.test",
    "telex.test", "wire.example", "zip-mail.test",
];

/// Each starts with two letters of its own, which make its tax IDs.
#[rustfmt::skip]
pub(crate) const TAX_REGIONS: [&str; 32] = [
    "Alderney", "Ambleside", "Bexmoor", "Brightwater", "Calloway", "Corrigan", "Dunmarrow", "Eastmarch",
    "Elderglen", "Fenwick", "Foxhollow", "Galewood", "Greyhaven", "Harrowgate", "Highmere", "Ironvale",
    "Juniper", "Kestrel", "Larkspur", "Lowland", "Marlowe", "Northreach", "Oakhurst", "Pinecrest",
    "Quarrydale", "Redcliff", "Silverlake", "Thornbury", "Umberland", "Valemont", "Westerly", "Yarrow",
];

const HEADS: &str = "Ad Al Am An Ar Bal Bel Ber Bo Bran Cal Car Ce Cor Da Del Dor Ed El Em Er Fal Fen Fi Gal \
    Ger Gil Hal Han Hel Id Il Is Jal Jen Jo Kal Kas Ke Kor La Len Lor Lu Mar Mel Mi Mor Ne Nor Od Ol Or Pal \
    Per Quin Ra Ren Ros Sa Sel Sor Tal Te Tor Ul Val Ver Wen Wil Xan Ya Yor Zel Zo";
const MIDDLES: &str = "a ab ad al an ar e ed el en er et i id il in is o ol on or u ul ur";
const GIVEN_ENDINGS: &str = "a ah an as e ea el en es ia ie ik in io is ix o on os ra ro u us y yn";
const FAMILY_ENDINGS: &str = "ak ard by dal ek er ey ez ford i ian ic ini ins is ley man o ov sen ski son t ton \
    u wick witz";

/// Names that trip careless loaders. `Nan` is not a missing number.
const ODD_GIVEN_NAMES: [&str; 6] = ["Nan", "Jo-Beth", "D'Arel", "Mary_Lu", "Ty", "Ann;Marie"];
const ODD_FAMILY_NAMES: [&str; 4] = ["Nan", "Ng", "Vale;Jr", "Featherstonehaugh"];

static GIVEN: LazyLock<Vec<String>> = LazyLock::new(|| {
    // No given name starts another, so a given and a family name run together in only one way. The audit
    // compares them like that.
    let is_clear = |taken: &BTreeSet<String>, name: &str| {
        let starts_another = taken.range(name.to_owned()..).next().is_some_and(|next| next.starts_with(name));
        !starts_another && !(1..name.len()).any(|end| taken.contains(&name[..end]))
    };
    invent(GIVEN_NAMES, &ODD_GIVEN_NAMES, GIVEN_ENDINGS, |_| "", is_clear)
});

static FAMILY: LazyLock<Vec<String>> = LazyLock::new(|| {
    let prefix = |rng: &mut Rng| rng.weighted([("O'", 1), ("Mc", 1), ("De_", 1), ("St-", 1), ("", 96)]);
    invent(FAMILY_NAMES, &ODD_FAMILY_NAMES, FAMILY_ENDINGS, prefix, |taken, name| !taken.contains(name))
});

static CITIES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let starts = "Ash Birch Clear Crow Elm Fair Glen Hazel Lark Maple Mill Oak Rock Salt Stone Thorn Wolf";
    let ends = "bridge,brook,burg,by,dale,field,ford,gate,haven,mont,port,ton,view,wood, Bay, Falls";
    starts.split(' ').flat_map(|start| ends.split(',').map(move |end| format!("{start}{end}"))).collect()
});

/// As CSV fields. One needs quoting, so about one row in a thousand does.
static EMPLOYERS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let trades = ["& Sons", "Air", "Bank", "Co.", "Energy", "Foods", "Group", "Labs", "Oil/Gas", "Systems"];
    let mut employers: Vec<_> = FAMILY
        .iter()
        .rev()
        .zip(trades.iter().cycle())
        .map(|(name, trade)| format!("{name} {trade}"))
        .take(997)
        .collect();
    employers.extend(["Star*Freight", "Tilly's Markets", r#""Nuts ""N"" Bolts""#].map(String::from));
    employers
});

/// Joins syllables until there are `count` names. `is_clear` sees names in upper case.
fn invent(
    count: u32,
    odd_names: &[&str],
    endings: &str,
    prefix: impl Fn(&mut Rng) -> &'static str,
    is_clear: impl Fn(&BTreeSet<String>, &str) -> bool,
) -> Vec<String> {
    let [heads, middles, endings] = [HEADS, MIDDLES, endings].map(|list| list.split(' ').collect::<Vec<_>>());
    let rng = &mut Seed::FIXED.rng(Stream::Words, count);
    let mut names: Vec<String> = odd_names.iter().map(|&name| name.to_owned()).collect();
    let mut taken: BTreeSet<String> = names.iter().map(|name| name.to_ascii_uppercase()).collect();
    while names.len() < count as usize {
        let middle = rng.maybe(75, |rng| *rng.pick(&middles)).unwrap_or_default();
        let name = [prefix(rng), *rng.pick(&heads), middle, *rng.pick(&endings)].concat();
        let upper = name.to_ascii_uppercase();
        if is_clear(&taken, &upper) {
            taken.insert(upper);
            names.push(name);
        }
    }
    names
}

/// The given and family name that make the `number`th pair.
pub(crate) fn name_pair(number: u32) -> (&'static str, &'static str) {
    (&GIVEN[(number % GIVEN_NAMES) as usize], &FAMILY[(number / GIVEN_NAMES) as usize])
}

pub(crate) fn given_name(rng: &mut Rng) -> &'static str {
    rng.pick::<String>(&GIVEN)
}

pub(crate) fn family_name(rng: &mut Rng) -> &'static str {
    rng.pick::<String>(&FAMILY)
}

pub(crate) fn city(rng: &mut Rng) -> &'static str {
    rng.pick::<String>(&CITIES)
}

pub(crate) fn employer(rng: &mut Rng) -> &'static str {
    rng.pick::<String>(&EMPLOYERS)
}

/// Two letters.
pub(crate) fn write_industry_id(text: &mut Text, industry: u32) -> &mut Text {
    let code = industry * 6 + industry % 5;
    text.raw(&[b'A' + (code / 26) as u8, b'A' + (code % 26) as u8])
}

/// Two letters for the region, and the bracket.
pub(crate) fn write_tax_rate_id(text: &mut Text, rate: u32) -> &mut Text {
    let region = TAX_REGIONS[(rate / TAX_BRACKETS) as usize].as_bytes();
    text.raw(&[region[0], region[1].to_ascii_uppercase()]).int(rate % TAX_BRACKETS + 1)
}
