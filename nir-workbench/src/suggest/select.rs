//! Choosing among candidates by what they save.
//!
//! Shapes are taken by size, the smallest first, and the corpus is optimised again with each rule that is kept. So a
//! large shape is looked at only if no smaller rule has dealt with it. Within a round the candidate that saves most is
//! proved first; what the others save is measured again only when they come up.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io;

use itertools::Itertools;
use rayon::prelude::*;
use rules_prover::Prover;
use rustc_hash::FxHashMap;

use super::candidate::Candidate;
use super::opcode::Op;
use super::proof::{self, Flaw};
use super::term::Term;
use super::trial::{Results, Trial};
use super::vocabulary::Vocabulary;
use super::{Request, Suggestion, cheaper, regroup, shapes};
use crate::opcodes::Opcodes;

pub struct Selection<'a, O: Opcodes> {
    pub trial: &'a Trial<'a, O>,
    pub prover: &'a Prover,
    pub vocabulary: &'a Vocabulary<'a>,
    pub request: &'a Request<'a>,
    pub progress: &'a (dyn Fn(String) + Sync),
    pub kept: Vec<Candidate<'a>>,
    /// The corpus with the rules that are kept.
    pub results: Results<O::Function>,
    /// Each shape that has been looked at, with its candidates.
    pub candidates: FxHashMap<Term<'a>, Vec<Candidate<'a>>>,
    /// By the text of the candidate.
    pub dropped: FxHashMap<String, Flaw>,
}

impl<'a, O: Opcodes> Selection<'a, O> {
    pub fn search(&mut self) -> io::Result<()> {
        let ops = self.vocabulary.ops(&self.results.functions);
        let largest = usize::from(self.request.size);
        for size in 1..=largest {
            self.round(size, &ops)?;
        }
        // Larger rules leave new small shapes, and some small rules pay only beside others.
        if !self.kept.is_empty() {
            (1..largest).try_for_each(|size| self.round(size, &ops))?;
        }
        Ok(())
    }

    fn round(&mut self, size: usize, ops: &[Op<'a>]) -> io::Result<()> {
        (self.progress)(format!("shapes of size {size}; rules so far: {}", self.kept.len()));
        let shapes = shapes::frequent(self.vocabulary.table, &self.results.functions, size, self.request.shapes);
        let new = shapes.par_iter().filter(|shape| !self.candidates.contains_key(shape));
        let new: Vec<_> = new.map(|shape| (shape.clone(), self.candidates_for(shape, ops))).collect();
        self.candidates.extend(new);

        let candidates = shapes.iter().flat_map(|shape| self.candidates[shape].clone()).unique_by(Candidate::to_string);
        let candidates =
            candidates.filter(|candidate| !self.dropped.contains_key(&candidate.to_string())).collect_vec();
        let savings: Vec<_> = candidates.par_iter().map(|candidate| self.saving(candidate)).collect();
        let (mut queue, first) = (BinaryHeap::new(), self.kept.len());
        // Each entry ends with how many rules were kept when it was measured.
        let entry =
            |index: usize, saving, kept: usize| (saving, Reverse((candidates[index].narrowness(), index)), kept);
        queue.extend(savings.into_iter().enumerate().map(|(index, saving)| entry(index, saving, first)));
        while let Some((saving, Reverse((_, index)), measured_with)) = queue.pop() {
            let (candidate, has_room) = (&candidates[index], self.kept.len() < first + self.request.top);
            let flaw = match saving {
                None => Some(Flaw::Loops),
                Some(saving) if saving < self.request.min_saved.get() || !has_room => None,
                Some(_) if measured_with < self.kept.len() => {
                    queue.push(entry(index, self.saving(candidate), self.kept.len()));
                    None
                }
                Some(_) => self.try_to_keep(candidate)?,
            };
            self.dropped.extend(flaw.map(|flaw| (candidate.to_string(), flaw)));
        }
        Ok(())
    }

    fn candidates_for(&self, shape: &Term<'a>, ops: &[Op<'a>]) -> Vec<Candidate<'a>> {
        let vocabulary = self.vocabulary;
        match cheaper::find(shape, vocabulary.table, ops) {
            Some(cheaper) => vec![Candidate::new(shape, &cheaper, vocabulary)],
            // A regrouping needs the prelude's conditions on uses.
            None if vocabulary.set.has_prelude() => regroup::find(shape, vocabulary.table)
                .into_iter()
                .map(|regrouping| Candidate::regrouped(shape, regrouping, vocabulary))
                .collect(),
            None => Vec::new(),
        }
    }

    fn saving(&self, candidate: &Candidate<'a>) -> Option<usize> {
        self.trial.saving(self.vocabulary.table, &self.kept.iter().collect_vec(), &self.results, candidate)
    }

    fn try_to_keep(&mut self, candidate: &Candidate<'a>) -> io::Result<Option<Flaw>> {
        let proved = match proof::prove(candidate, self.trial, self.prover) {
            Ok(proved) => proved,
            Err(flaw) => return Ok(Some(flaw)),
        };
        // One rule for all constants of a kind takes the place of the proposals for each.
        let general = proof::generalised(&proved, self.trial, self.prover);
        let cost = |candidate| {
            self.trial.run(&self.kept.iter().chain([candidate]).collect_vec()).map_or(usize::MAX, |it| it.cost())
        };
        if let Some(general) = general.as_ref().filter(|general| cost(general) < cost(&proved)).cloned()
            && self.keep(general)?.is_none()
        {
            return Ok(None);
        }
        self.keep(proved)
    }

    fn keep(&mut self, proved: Candidate<'a>) -> io::Result<Option<Flaw>> {
        let all = self.kept.iter().chain([&proved]).collect_vec();
        let Some(results) = self.trial.run(&all) else { return Ok(Some(Flaw::Loops)) };
        // With its marks it may match less.
        if results.cost() + self.request.min_saved.get() > self.results.cost() {
            return Ok(None);
        }
        if self.trial.has_loop(&all)? {
            return Ok(Some(Flaw::Loops));
        }
        self.results = results;
        self.kept.push(proved);
        Ok(None)
    }

    /// The rules that still pay beside the others, those that save most first. Leaves the results as they give them.
    pub fn ranked(&mut self) -> Vec<Suggestion> {
        (self.progress)("ranking".to_owned());
        loop {
            let (count, mut suggestions) = (self.kept.len(), Vec::new());
            for index in (0..count).rev() {
                let candidate = self.kept.remove(index);
                let others = self.trial.run(&self.kept.iter().collect_vec());
                let costs = others.as_ref().map_or(&self.results.costs, |others| &others.costs);
                let functions = costs.iter().zip(&self.results.costs).filter(|(without, with)| without > with).count();
                let saved = costs.iter().sum::<usize>().saturating_sub(self.results.cost());
                match others {
                    Some(others) if saved < self.request.min_saved.get() => self.results = others,
                    _ => {
                        self.kept.insert(index, candidate.clone());
                        let (rule, is_inexact) = (candidate.to_string(), candidate.is_inexact());
                        suggestions.insert(0, (candidate, Suggestion { rule, is_inexact, saved, functions }));
                    }
                }
            }
            suggestions.sort_by_key(|(_, suggestion)| Reverse(suggestion.saved));
            suggestions.truncate(self.request.top);
            // They will be pasted in this order, which decides between two that match.
            let Some(results) = self.trial.run(&suggestions.iter().map(|(candidate, _)| candidate).collect_vec())
            else {
                self.kept.pop();
                continue;
            };
            (self.results, self.kept) = (results, suggestions.iter().map(|(candidate, _)| candidate.clone()).collect());
            if suggestions.len() == count {
                return suggestions.into_iter().map(|(_, suggestion)| suggestion).collect();
            }
        }
    }
}
