//! Findings on disk, one file for each, named by a digest of all that it depends on.

use std::fs::{self, File};
use std::hash::{Hash, Hasher};
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex, PoisonError};

use rules_dsl::RuleSet;
use rules_dsl::internal::float_modes;
use rules_dsl::internal::model::{Condition, Constant, NodeKind, Rule, Test};
use rules_runtime::internal::{Primitive, SEMANTICS};
use sha2::{Digest, Sha256};

use crate::search::edge_values;
use crate::smt::is_transcendental;
use crate::verdict::Finding;

/// The prover, and all that it computes with.
static VERSION: LazyLock<String> = LazyLock::new(|| version(Primitive::apply));
/// No entry is longer.
const ENTRY_BYTES: u64 = 1 << 24;

pub struct Cache {
    directory: PathBuf,
    /// Locked while an entry is written.
    takes_entries: Mutex<bool>,
}

pub struct Key(String);

#[derive(Default)]
struct KeyHasher(Sha256);

impl Hasher for KeyHasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        self.0.clone().finalize().iter().fold(0, |word, &byte| word << 8 | u64::from(byte))
    }
}

/// The source of the prover and of the primitives is known. That of `libm` is not, so its results stand for it.
fn version(apply: impl Fn(Primitive, u8, u8, [u64; 3]) -> u64) -> String {
    let mut hasher = KeyHasher::default();
    (env!("SOURCE_DIGEST"), SEMANTICS).hash(&mut hasher);
    let values = edge_values(64, true);
    for &primitive in Primitive::ALL.iter().filter(|&&primitive| is_transcendental(primitive)) {
        let operands = values.iter().zip(values.iter().cycle().step_by(7));
        operands.for_each(|(&a, &b)| apply(primitive, 64, 64, [a as u64, b as u64, 0]).hash(&mut hasher));
    }
    format!("{}-{:016x}", env!("CARGO_PKG_VERSION"), hasher.finish())
}

/// A digest of anything, in hexadecimal.
pub fn digest(value: impl Hash) -> String {
    let mut hasher = KeyHasher::default();
    value.hash(&mut hasher);
    format!("{:x}", hasher.0.finalize())[..32].to_owned()
}

/// A digest of all that a rule's verdict depends on: its terms, and the meanings of its opcodes and conditions.
///
/// Its place, its pass and the names of its variables do not count. Its option expression counts only through the float
/// modes that it allows.
pub fn rule_id(set: &RuleSet, rule: &Rule) -> String {
    let (mut hasher, terms) = (KeyHasher::default(), &rule.terms);
    (
        rule.inexact || rule.approximate,
        (rule.rounding, rule.bound, rule.approximate),
        rule.replacement,
        float_modes(set, rule),
    )
        .hash(&mut hasher);
    (terms.search_len, terms.root_lanes, terms.nodes.len(), set.dialect, &set.names.enums).hash(&mut hasher);
    for node in &terms.nodes {
        (node.swizzle, node.class, node.lanes, std::mem::discriminant(&node.kind), node.conditions.len())
            .hash(&mut hasher);
        (node.type_class, node.decorations.copy_of, node.decorations.negated.len()).hash(&mut hasher);
        match &node.kind {
            NodeKind::Apply(apply) => {
                let members = set.members(&apply.operator).iter().map(|&member| &set.opcodes[member]);
                let members: Vec<_> = members
                    .map(|opcode| {
                        (
                            &opcode.info,
                            opcode.is_constant,
                            opcode.is_builder,
                            opcode.machine.as_ref().map(|it| it.result),
                        )
                    })
                    .collect();
                (members, &apply.operands, apply.waives, apply.adds).hash(&mut hasher);
            }
            NodeKind::Variable { index, constant, made_as } => (index, constant, made_as).hash(&mut hasher),
            NodeKind::Constant(Constant::Option(index)) => {
                format!("{:?}", set.options[usize::from(*index)].ty).hash(&mut hasher)
            }
            NodeKind::Constant(constant) => {
                terms.classes[node.class].sizes.iter().for_each(|bits| constant.word_at::<u128>(bits).hash(&mut hasher))
            }
            NodeKind::BitSize(of) => of.hash(&mut hasher),
        }
        for Condition { test, sizes, .. } in
            node.conditions.iter().chain(&node.decorations.negated).map(|&index| &set.conditions[index])
        {
            (std::mem::discriminant(test), sizes).hash(&mut hasher);
            match test {
                Test::EveryLane(formula) | Test::AnyLane(formula) | Test::Known(formula) => formula.hash(&mut hasher),
                Test::Flag(flag) => flag.hash(&mut hasher),
                Test::Extern(external) => (&external.guarantees, &external.observes).hash(&mut hasher),
            }
        }
    }
    let variables: Vec<_> =
        terms.variables.iter().map(|variable| (variable.first, variable.slot, variable.lanes)).collect();
    let classes: Vec<_> = terms.classes.iter().map(|class| (class.sizes, class.first)).collect();
    let guards: Vec<_> = rule.guards.iter().map(|guard| &guard.formula).collect();
    (variables, classes, guards).hash(&mut hasher);
    if let Some(selected) = &rule.selected {
        let (data, classes) = (&selected.data, &set.targets[selected.target].info.classes);
        (data.goal, &data.sunk, &data.steps, &selected.effects, &selected.leaves, &selected.constants, classes)
            .hash(&mut hasher);
    }
    digest(hasher.0.finalize())
}

impl Key {
    /// `solver_setup` is the solver's version and budget.
    pub fn new(set: &RuleSet, rule: &Rule, solver_setup: impl Hash) -> Key {
        Key(digest((&*VERSION, solver_setup, rule_id(set, rule))))
    }

    /// Ties an entry to its key, so that neither damage nor a renamed file goes unseen.
    fn seal(&self, body: &str) -> String {
        format!("{:x}", Sha256::new().chain_update(&self.0).chain_update(body).finalize())
    }
}

impl Cache {
    pub fn open(directory: PathBuf) -> io::Result<Cache> {
        let directory = directory.join(&*VERSION);
        fs::create_dir_all(&directory)?;
        Ok(Cache { directory, takes_entries: Mutex::new(true) })
    }

    pub fn close(&self) {
        *self.takes_entries.lock().unwrap_or_else(PoisonError::into_inner) = false;
    }

    /// An entry that cannot be read, for whatever reason, is absent.
    pub fn get(&self, key: &Key) -> Option<Finding> {
        let text = io::read_to_string(File::open(self.directory.join(&key.0)).ok()?.take(ENTRY_BYTES)).ok()?;
        let (seal, body) = text.split_once('\n')?;
        (seal == key.seal(body)).then(|| serde_json::from_str(body).ok())?
    }

    pub fn put(&self, key: &Key, finding: &Finding) -> io::Result<()> {
        let body = serde_json::to_string(finding)?;
        let takes_entries = self.takes_entries.lock().unwrap_or_else(PoisonError::into_inner);
        if !*takes_entries {
            return Ok(());
        }
        let mut file = tempfile::NamedTempFile::new_in(&self.directory)?;
        write!(file, "{}\n{body}", key.seal(&body))?;
        file.persist(self.directory.join(&key.0)).map(drop).map_err(|error| error.error)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_covers_the_primitives() {
        assert!(SEMANTICS.iter().any(|source| source.contains("UnsignedMulHigh => ")));
        let other_sine = |primitive: Primitive, from, to, operands| {
            primitive.apply(from, to, operands) ^ u64::from(primitive == Primitive::Sin)
        };
        assert_ne!(version(other_sine), *VERSION);
    }
}
