//! Choosing among drafts by what they save.
//!
//! Shapes are taken by size, the smallest first, and the corpus is optimised again with each rule that is kept. So a
//! large shape is looked at only if no smaller rule has dealt with it. Within a round the draft that saves most is
//! proved first; what the others save is measured again only when they come up.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use indicatif::ProgressBar;
use itertools::Itertools;
use nir_core::Op;
use rayon::prelude::*;
use rules_prover::Prover;
use rustc_hash::FxHashMap;

use super::bench::{Bench, Results};
use super::draft::Draft;
use super::proof::{self, Flaw};
use super::term::Term;
use super::vocabulary::Vocabulary;
use super::{Bounds, cheaper, shapes};
use crate::output::failure::Outcome;

pub struct Selection<'a> {
    pub bench: &'a Bench<'a>,
    pub prover: &'a Prover,
    pub vocabulary: &'a Vocabulary<'a>,
    pub bounds: &'a Bounds,
    pub progress: &'a ProgressBar,
    pub kept: Vec<Draft>,
    /// The corpus with the rules that are kept.
    pub results: Results,
    /// Each shape that has been looked at, with its draft.
    pub drafts: FxHashMap<Term, Option<Draft>>,
    /// By the text of the draft.
    pub dropped: FxHashMap<String, Flaw>,
}

pub struct Suggestion {
    pub draft: Draft,
    /// How many more instructions the corpus has with all the other suggestions, and without this one.
    pub saved: usize,
    /// In how many functions.
    pub functions: usize,
}

impl Selection<'_> {
    pub fn search(&mut self) -> Outcome {
        let ops = self.vocabulary.ops(&self.results.functions);
        let largest = usize::from(self.bounds.size);
        for size in 1..=largest {
            self.round(size, &ops)?;
        }
        // Larger rules leave new small shapes, and some small rules pay only beside others.
        if !self.kept.is_empty() {
            (1..largest).try_for_each(|size| self.round(size, &ops))?;
        }
        Ok(())
    }

    fn round(&mut self, size: usize, ops: &[Op]) -> Outcome {
        self.progress.set_message(format!("shapes of size {size}; rules so far: {}", self.kept.len()));
        let shapes = shapes::frequent(&self.results.functions, size, self.bounds.shapes);
        let draft =
            |shape: &Term| cheaper::find(shape, ops).map(|cheaper| Draft::new(shape, &cheaper, self.vocabulary));
        let new = shapes.par_iter().filter(|shape| !self.drafts.contains_key(shape));
        let new: Vec<_> = new.map(|shape| (shape.clone(), draft(shape))).collect();
        self.drafts.extend(new);

        let drafts = shapes.iter().filter_map(|shape| self.drafts[shape].clone()).unique_by(Draft::to_string);
        let drafts = drafts.filter(|draft| !self.dropped.contains_key(&draft.to_string())).collect_vec();
        let savings: Vec<_> = drafts.par_iter().map(|draft| self.saving(draft)).collect();
        let (mut queue, first) = (BinaryHeap::new(), self.kept.len());
        // Each entry ends with how many rules were kept when it was measured.
        let entry = |index: usize, saving, kept: usize| (saving, Reverse((drafts[index].narrowness(), index)), kept);
        queue.extend(savings.into_iter().enumerate().map(|(index, saving)| entry(index, saving, first)));
        while let Some((saving, Reverse((_, index)), measured_with)) = queue.pop() {
            let flaw = match saving {
                None => Some(Flaw::Loops),
                Some(saving) if saving < self.bounds.min_saved.get() || self.kept.len() >= first + self.bounds.top => {
                    None
                }
                Some(_) if measured_with < self.kept.len() => {
                    queue.push(entry(index, self.saving(&drafts[index]), self.kept.len()));
                    None
                }
                Some(_) => self.try_to_keep(&drafts[index])?,
            };
            self.dropped.extend(flaw.map(|flaw| (drafts[index].to_string(), flaw)));
        }
        Ok(())
    }

    fn saving(&self, draft: &Draft) -> Option<usize> {
        self.bench.saving(&self.kept.iter().collect_vec(), &self.results, draft)
    }

    fn try_to_keep(&mut self, draft: &Draft) -> Outcome<Option<Flaw>> {
        let proved = match proof::prove(draft, self.bench, self.prover) {
            Ok(proved) => proved,
            Err(flaw) => return Ok(Some(flaw)),
        };
        let all = self.kept.iter().chain([&proved]).collect_vec();
        let Some(results) = self.bench.run(&all) else { return Ok(Some(Flaw::Loops)) };
        // With its marks it may match less.
        if results.cost() + self.bounds.min_saved.get() > self.results.cost() {
            return Ok(None);
        }
        if self.bench.has_loop(&all)? {
            return Ok(Some(Flaw::Loops));
        }
        self.results = results;
        self.kept.push(proved);
        Ok(None)
    }

    /// The rules that still pay beside the others, those that save most first. Leaves the results as they give them.
    pub fn ranked(&mut self) -> Vec<Suggestion> {
        self.progress.set_message("ranking");
        loop {
            let (count, mut suggestions) = (self.kept.len(), Vec::new());
            for index in (0..count).rev() {
                let draft = self.kept.remove(index);
                let others = self.bench.run(&self.kept.iter().collect_vec());
                let costs = others.as_ref().map_or(&self.results.costs, |others| &others.costs);
                let functions = costs.iter().zip(&self.results.costs).filter(|(without, with)| without > with).count();
                let saved = costs.iter().sum::<usize>().saturating_sub(self.results.cost());
                match others {
                    Some(others) if saved < self.bounds.min_saved.get() => self.results = others,
                    _ => {
                        self.kept.insert(index, draft.clone());
                        suggestions.insert(0, Suggestion { draft, saved, functions });
                    }
                }
            }
            suggestions.sort_by_key(|suggestion| Reverse(suggestion.saved));
            suggestions.truncate(self.bounds.top);
            // They will be pasted in this order, which decides between two that match.
            let Some(results) = self.bench.run(&suggestions.iter().map(|it| &it.draft).collect_vec()) else {
                self.kept.pop();
                continue;
            };
            (self.results, self.kept) = (results, suggestions.iter().map(|it| it.draft.clone()).collect());
            if suggestions.len() == count {
                return suggestions;
            }
        }
    }
}
