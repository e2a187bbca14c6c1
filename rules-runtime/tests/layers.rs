//! The layers of this crate form no circle.

use std::fs;
use std::path::Path;

const LAYERS: [&str; 9] = ["semantics", "ir", "typed", "facts", "graph", "matching", "driver", "select", "description"];

#[test]
fn each_layer_uses_only_those_below_it() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    assert_eq!(fs::read_dir(&source).unwrap().count(), LAYERS.len() + 1, "all but `lib.rs` is a layer");
    for (height, layer) in LAYERS.iter().enumerate() {
        for path in fs::read_dir(source.join(layer)).unwrap().map(|entry| entry.unwrap().path()) {
            let text = fs::read_to_string(&path).unwrap();
            for line in text.lines().filter(|line| !line.trim_start().starts_with("//")) {
                for used in line.split("crate::").skip(1) {
                    let is_allowed = LAYERS[..=height].iter().any(|layer| used.starts_with(layer));
                    assert!(is_allowed, "{}: {line}", path.display());
                }
            }
        }
    }
}
