//! Finds the lines whose identity is beyond doubt, and which of them have moved.

use super::lines::{Line, LineKind, MergeVersions};

/// What a heading weighs against other lines: more than any number of them.
///
/// When `status: done` is under one heading before and under another afterwards, it is not the heading that moved.
const HEADING_WEIGHT: u64 = 1 << 32;

/// A line that occurs exactly once in the base and once in a side, by its index in each.
#[derive(Clone, Copy, Debug)]
pub(super) struct Anchor {
    pub(super) base: usize,
    pub(super) side: usize,
}

/// Gives the anchors that stayed in place, in order, and those that may have moved.
///
/// An anchor stayed if it is in every heaviest set of anchors that kept their order. So when two equal halves are
/// swapped, neither stayed.
pub(super) fn find(versions: &MergeVersions<'_>, side: &[Line]) -> (Vec<Anchor>, Vec<Anchor>) {
    let anchors = unique_lines(versions, side);
    if anchors.is_sorted_by_key(|anchor| anchor.side) {
        return (anchors, Vec::new());
    }
    let weight = |anchor: &Anchor| if side[anchor.side].kind == LineKind::Heading { HEADING_WEIGHT } else { 1 };
    let ending_at = heaviest_chains(anchors.iter().map(|it| (it.side, weight(it))), side.len());
    let mirrored = anchors.iter().rev().map(|it| (side.len() - 1 - it.side, weight(it)));
    let mut starting_at = heaviest_chains(mirrored, side.len());
    starting_at.reverse();
    let heaviest = ending_at.iter().copied().max().unwrap_or_default();

    let (mut contenders, mut moved) = (Vec::new(), Vec::new());
    for (index, anchor) in anchors.into_iter().enumerate() {
        let heaviest_through = ending_at[index] + starting_at[index] - weight(&anchor);
        if heaviest_through == heaviest {
            contenders.push(anchor);
        } else {
            moved.push(anchor);
        }
    }

    // A contender is in every heaviest set unless it has changed places with another contender.
    let mut in_side_order: Vec<usize> = contenders.iter().map(|anchor| anchor.side).collect();
    in_side_order.sort_unstable();
    let (mut stayed, mut furthest) = (Vec::new(), 0);
    for (anchor, place_if_unmoved) in contenders.into_iter().zip(in_side_order) {
        furthest = furthest.max(anchor.side);
        if anchor.side == furthest && anchor.side == place_if_unmoved {
            stayed.push(anchor);
        } else {
            moved.push(anchor);
        }
    }
    (stayed, moved)
}

/// Gives all anchors, in the order of the base. A blank line says too little to be one.
fn unique_lines(versions: &MergeVersions<'_>, side: &[Line]) -> Vec<Anchor> {
    let (in_base, in_side) = (versions.count(&versions.base), versions.count(side));
    let mut place_in_side = vec![0; in_side.len()];
    for (index, line) in side.iter().enumerate() {
        place_in_side[line.text as usize] = index;
    }
    let mut anchors = Vec::new();
    for (index, line) in versions.base.iter().enumerate() {
        let text = line.text as usize;
        if in_base[text] == 1 && in_side[text] == 1 && line.kind != LineKind::Blank {
            anchors.push(Anchor { base: index, side: place_in_side[text] });
        }
    }
    anchors
}

/// For each `(place, weight)`, gives the weight of the heaviest chain of rising places that ends with it.
fn heaviest_chains(items: impl Iterator<Item = (usize, u64)>, places: usize) -> Vec<u64> {
    // A Fenwick tree of the heaviest chain that ends at or below each place, counted from 1.
    let mut tree = vec![0; places + 1];
    let mut chains = Vec::new();
    for (place, weight) in items {
        let (mut before, mut node) = (0, place);
        while node > 0 {
            before = before.max(tree[node]);
            node &= node - 1;
        }
        let chain = before + weight;
        node = place + 1;
        while node <= places {
            tree[node] = tree[node].max(chain);
            node += 1 << node.trailing_zeros();
        }
        chains.push(chain);
    }
    chains
}
