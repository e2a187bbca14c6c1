//! Random functions with loads, stores, traps and branches do the same before and after the rules.

use std::collections::HashMap;

use fastrand::Rng;

/// `V`, `P` and `B` stand for a word, a pointer and a byte that are defined already, and `N` for a new name.
const STATEMENTS: &[&str] = &[
    "N:i32 = load #0 P",
    "N:i32 = load #0 P",
    "N:i8 = load #1 P",
    "N:i32 = checked_load P",
    "store #0 V P",
    "store #0 V P",
    "store #0 V P",
    "store #0 B P",
    "store #8 V P",
    "checked_store V P",
    "N:ptr = ptr_add P 32:i64",
    "N:ptr = ptr_add P 8:i64",
    "N:i32 = udiv V V",
    "N:i32 = imul V 0:i32",
    "N:i32 = iadd V V",
    "N:i32 = bor V 1:i32",
    "N:i32 = sextend B",
    "N:i32 = total V V",
    "N:i32 c:i1 = add_carry V V",
    "N:i32 = peek",
    "trapz V",
    "call V",
];

/// A diamond whose left arm is a loop.
fn draw(random: &mut Rng) -> String {
    let entry = ["p:ptr", "q:ptr", "a:i32", "b:i8", "0:i32", "1:i32"].map(str::to_owned).to_vec();
    let mut count = 0;
    let mut block = |mut defined: Vec<String>, last: &str| {
        let kinds = Vec::from_iter((0..random.usize(..7)).map(|_| *random.choice(STATEMENTS).unwrap()));
        let mut text = String::new();
        for statement in kinds.into_iter().chain([last]) {
            count += 1;
            let statement = statement.replace('N', &format!("v{count}")).replace("c:", &format!("c{count}:"));
            for word in statement.split(' ') {
                let ty = [("V", ":i32"), ("P", ":ptr"), ("B", ":i8")].into_iter().find(|(letter, _)| *letter == word);
                let known = ty.map(|(_, ty)| Vec::from_iter(defined.iter().filter(|it| it.ends_with(ty))));
                text += &format!(" {}", known.map_or(word, |known| random.choice(known).unwrap()));
            }
            defined.extend(statement.split_once('=').map(|(results, _)| results.split(' ').next().unwrap().to_owned()));
            text += ";";
        }
        (text, defined)
    };
    let (first, defined) = block(entry, "br V");
    let [(left, ours), (right, theirs)] = [(); 2].map(|()| block(defined.clone(), "br"));
    let [ours, theirs] = [ours, theirs]
        .map(|all| all.into_iter().rfind(|it| it.starts_with(['a', 'v']) && it.ends_with("i32")).unwrap());
    let (last, _) = block([defined, vec!["z:i32".to_owned()]].concat(), "ret V V B");
    format!(
        "block 1 2;{first} block 1 3;{left} block 3;{right} block; z:i32 = phi {ours} {theirs};{}",
        last.trim_end_matches(';')
    )
}

/// Each call, branch, return and trap on a path, with its operands and all of memory.
fn trace(text: &str, path: &[usize], seed: u64) -> Vec<(String, Vec<u64>, [u8; 64])> {
    let mut random = Rng::with_seed(seed);
    let mut memory: [u8; 64] = std::array::from_fn(|_| random.u8(..3));
    let inputs =
        [("p", (0, 64)), ("q", (random.u64(..3), 64)), ("a", (random.u64(..3), 32)), ("b", (random.u64(..256), 8))];
    let (mut values, mut events) = (HashMap::from(inputs), Vec::new());
    let statements = path.iter().flat_map(|&block| text.split("block").nth(block + 1).unwrap().split(';').skip(1));
    for statement in statements.filter(|statement| !statement.trim().is_empty()) {
        let (results, rest) = statement.split_once('=').unwrap_or(("", statement));
        let (head, words) = rest.trim().split_once(' ').unwrap_or((rest.trim(), ""));
        let named =
            |word| str::split_once(word, ':').map_or((word, 0), |(name, ty)| (name, ty[1..].parse().unwrap_or(64)));
        let operand = |word| {
            let (name, bits) = named(str::trim_start_matches(word, '#'));
            let number = name.strip_prefix("0x").map_or(name.parse(), |digits| u64::from_str_radix(digits, 16));
            number.map(|number| (number, bits)).ok().or(values.get(name).copied()).unwrap_or_default()
        };
        let (x, sizes): (Vec<u64>, Vec<u32>) = words.split_whitespace().map(operand).unzip();
        let results = Vec::from_iter(results.split_whitespace().map(named));
        let (name, at) =
            (head.split('/').next().unwrap(), |address: u64, byte: u32| (address + u64::from(byte)) as usize % 64);
        let load = |address| (0..results[0].1 / 8).map(|byte| u64::from(memory[at(address, byte)]) << (8 * byte)).sum();
        let mut stored = None;
        let value = match name {
            "udiv" | "trapz" if x.last() == Some(&0) => {
                return [events, vec![("trap".into(), vec![], memory)]].concat();
            }
            "checked_load" | "checked_store" if x.last() == Some(&2) => {
                return [events, vec![("fault".into(), vec![], memory)]].concat();
            }
            "load" => load(x[0] + x[1]),
            "checked_load" => load(x[0]),
            "store" | "checked_store" => {
                let offset = if name == "store" { x[0] } else { 0 };
                stored.insert((x[x.len() - 2], sizes[x.len() - 2], x[x.len() - 1] + offset)).0
            }
            "ptr_add" | "iadd" | "total" | "add_carry" => x.iter().sum(),
            "udiv" => x[0] / x[1],
            "imul" => x[0] * x[1],
            "bor" => x[0] | x[1],
            "sextend" => x[0] as i8 as u64,
            "peek" => memory.iter().fold(0, |hash: u64, &byte| hash.wrapping_mul(31).wrapping_add(byte.into())),
            "phi" => x[usize::from(path.contains(&2))],
            "trapz" => 0,
            "call" | "br" | "ret" => {
                events.push((name.to_owned(), x, memory));
                memory.rotate_left(usize::from(name == "call"));
                0
            }
            _ => panic!("{statement}"),
        };
        if let Some((value, bits, address)) = stored {
            (0..bits / 8).for_each(|byte| memory[at(address, byte)] = (value >> (8 * byte)) as u8);
        }
        values.extend(results.first().map(|&(name, bits)| (name, (value & u64::MAX >> (64 - bits), bits))));
    }
    events
}

#[test]
fn no_effect_is_added_lost_or_reordered() {
    let (optimise, mut stores_dropped) = (crate::rewrites::optimiser(&[]), 0);
    for seed in 0..std::env::var("PROGRAMS").map_or(1000, |count| count.parse().unwrap()) {
        let before = draw(&mut Rng::with_seed(seed));
        let after = optimise(&before);
        for (path, trial) in [&[0, 1, 3][..], &[0, 1, 1, 3], &[0, 2, 3]].repeat(3).into_iter().zip(0..) {
            assert_eq!(trace(&before, path, trial), trace(&after, path, trial), "{before}\n{after}");
        }
        stores_dropped += before.matches("store").count() - after.matches("store").count();
    }
    assert!(stores_dropped > 30, "{stores_dropped}");
}
