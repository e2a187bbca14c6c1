//! The inexact rules that span many instructions.

use nir_core::{Function, Op};

use crate::expression::{assert_same_on_whole_numbers, count, function};
use crate::support::{library_passes, optimised};

type Matrix = Vec<Vec<String>>;

/// As front ends spell it.
fn dot(pairs: impl DoubleEndedIterator<Item = (String, String)>) -> String {
    pairs.rev().fold(String::new(), |rest, (x, y)| match rest.as_str() {
        "" => format!("(fmul {x} {y})"),
        _ => format!("(ffma {x} {y} {rest})"),
    })
}

fn matrix(name: &str, rows: usize, columns: usize) -> Matrix {
    (0..rows).map(|row| (0..columns).map(|column| format!("{name}{row}{column}")).collect()).collect()
}

fn product(left: &Matrix, right: &Matrix) -> Matrix {
    let entry =
        |row: &Vec<String>, column: usize| dot(row.iter().zip(right).map(|(x, y)| (x.clone(), y[column].clone())));
    left.iter().map(|row| (0..right[0].len()).map(|column| entry(row, column)).collect()).collect()
}

fn cost_of(outputs: &[Matrix]) -> usize {
    let before = function(&outputs.concat().concat().join(";"));
    let after = optimised(&before, &library_passes(&["regroup_matrices"]));
    assert_same_on_whole_numbers(&before, &after);
    after.cost()
}

/// Products that end in a vector, each with the cost of applying its matrices one by one.
fn chains() -> [(Matrix, usize); 6] {
    let [a, b, c] = ["a", "b", "c"].map(|name| matrix(name, 4, 4));
    let v = matrix("v", 4, 1);
    let point = [&v[..3], &[vec!["1.0".into()]]].concat();
    let upper_left = |inner| product(&product(&matrix("a", 3, inner), &matrix("b", inner, 3)), &matrix("v", 3, 1));
    [
        (product(&product(&a, &b), &v), 32),
        (product(&a, &product(&b, &v)), 32),
        (product(&product(&product(&a, &b), &c), &v), 48),
        (product(&product(&product(&a, &b), &c), &point), 44),
        (upper_left(3), 18),
        (upper_left(4), 24),
    ]
}

pub fn chains_of_matrices() -> Vec<Function> {
    chains().map(|(chain, _)| function(&chain.concat().join(";"))).into()
}

#[test]
fn a_chain_of_matrices_is_applied_to_the_vector_one_by_one() {
    for (chain, cost) in chains() {
        assert_eq!(cost_of(&[chain]), cost);
    }
}

#[test]
fn a_product_of_matrices_that_is_needed_anyway_is_used() {
    let both = product(&matrix("a", 4, 4), &matrix("b", 4, 4));
    assert_eq!(cost_of(&[product(&both, &matrix("v", 4, 1)), both]), 80);
}

/// Here either grouping costs the same, and each is the other's mirror image.
#[test]
fn a_single_row_settles_whatever_else_reads_its_vectors() {
    let (a, v) = (matrix("a", 1, 4), matrix("v", 4, 1));
    let row = product(&product(&a, &matrix("b", 4, 4)), &v);
    for (reads_of_a, reads_of_v) in (0..4).flat_map(|x| (0..4).map(move |y| (x, y))) {
        let others = [product(&a, &matrix("c", 4, reads_of_a)), product(&matrix("d", reads_of_v, 4), &v), row.clone()];
        assert_eq!(cost_of(&others), 20 + 4 * (reads_of_a + reads_of_v));
    }
}

fn dot3(left: [String; 3], right: [String; 3]) -> String {
    dot(left.into_iter().zip(right))
}

fn lanes(spelling: &str) -> [String; 3] {
    ["0", "1", "2"].map(|lane| spelling.replace('#', lane))
}

#[test]
fn lighting_shares_its_dot_products_and_divisions() {
    let passes = library_passes(&[]);
    let diffuse_and_reflected = [dot3(lanes("n#"), lanes("l#")), dot3(lanes("(fneg l#)"), lanes("n#"))];
    let before = function(&diffuse_and_reflected.join(";"));
    assert_same_on_whole_numbers(&before, &optimised(&before, &passes));
    assert_eq!(optimised(&before, &passes).cost(), 3);

    let before = function(&dot3(lanes("(fdiv n# s)"), lanes("(fdiv l# t)")));
    assert_eq!(count(&optimised(&before, &passes), Op::fdiv), 1);

    let unit = lanes(&format!("(fdiv n# (fsqrt {}))", dot3(lanes("n#"), lanes("n#"))));
    let again = unit.clone().map(|lane| format!("(fdiv {lane} (fsqrt {}))", dot3(unit.clone(), unit.clone())));
    assert_eq!(optimised(&function(&again.join(";")), &passes).cost(), 7);
}
