//! The shape of a trace, whatever its parent ids say.

use foldhash::HashMap;

use crate::record::Record;

/// Spans are given by their positions. One whose parent is missing is a root, and so is one of each cycle.
pub(crate) struct Tree {
    /// Each span after its parent, and siblings by their start.
    pub(crate) order: Vec<usize>,
    pub(crate) parents: Vec<Option<usize>>,
    pub(crate) depths: Vec<usize>,
}

impl Tree {
    pub(crate) fn of(spans: &[Record]) -> Self {
        let positions = HashMap::from_iter(spans.iter().map(|span| &span.span_id).zip(0..));
        let parent_of = |span: usize| positions.get(&spans[span].parent_id).copied();
        let mut by_start = Vec::from_iter(0..spans.len());
        by_start.sort_by_key(|span| (spans[*span].start_us, &spans[*span].span_id));
        let mut children = vec![Vec::new(); spans.len()];
        for &span in by_start.iter().rev() {
            parent_of(span).into_iter().for_each(|parent: usize| children[parent].push(span));
        }

        let mut tree =
            Self { order: Vec::new(), parents: vec![None; spans.len()], depths: vec![0; spans.len()] };
        let mut is_placed = vec![false; spans.len()];
        for &root in by_start.iter().filter(|span| parent_of(**span).is_none()).chain(&by_start) {
            let mut waiting = vec![(root, None::<usize>)];
            while let Some((span, parent)) = waiting.pop() {
                if !std::mem::replace(&mut is_placed[span], true) {
                    tree.order.push(span);
                    tree.parents[span] = parent;
                    tree.depths[span] = parent.map_or(0, |parent| tree.depths[parent] + 1);
                    waiting.extend(children[span].iter().map(|child| (*child, Some(span))));
                }
            }
        }
        tree
    }
}
