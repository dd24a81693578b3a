//! What a span's row owes to the rest of its trace. The result is the same in whatever order spans come.

use super::Tree;
use crate::record::{Record, kind};

/// What is reported below a span.
#[derive(Clone, Copy, Default)]
struct Below {
    /// Any call that an agent's or a workflow's total would include.
    anywhere: Reports,
    /// The calls with no tool, retrieval or agent on the way, which are other views of the same call.
    generation: Reports,
    embedding: Reports,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Reports {
    #[default]
    Nothing,
    Call,
    Spend,
}

/// Decides which spans are counted, and hands down whose they are. Says of each whether it changed.
pub(crate) fn settle(spans: &mut [Record]) -> Vec<bool> {
    let tree = Tree::of(spans);
    let mut changed = vec![false; spans.len()];
    let mut below = vec![Below::default(); spans.len()];
    for &position in tree.order.iter().rev() {
        let (span, mut seen) = (&mut spans[position], below[position]);
        let own = reports(span);
        let same = match &*span.kind {
            kind::GENERATION => &mut seen.generation,
            kind::EMBEDDING => &mut seen.embedding,
            _ if span.output_tokens.is_some() || span.cost_nanos.is_some() => &mut seen.anywhere,
            // With only input tokens, it may be the total of embeddings.
            _ => &mut seen.anywhere.max(seen.embedding),
        };
        let counted = own > *same;
        *same = own.max(*same);
        changed[position] = std::mem::replace(&mut span.counted, counted) != counted;

        if span.kind != kind::EMBEDDING {
            seen.anywhere = seen.anywhere.max(own);
        }
        if matches!(&*span.kind, kind::TOOL | kind::RETRIEVAL | kind::AGENT) {
            (seen.generation, seen.embedding) = Default::default();
        }
        if let Some(above) = tree.parents[position].map(|parent| &mut below[parent]) {
            above.anywhere = above.anywhere.max(seen.anywhere);
            above.generation = above.generation.max(seen.generation);
            above.embedding = above.embedding.max(seen.embedding);
        }
    }
    for &position in &tree.order {
        if let Some(Ok([span, parent])) =
            tree.parents[position].map(|parent| spans.get_disjoint_mut([position, parent]))
        {
            changed[position] |= inherit(span, parent);
        }
    }
    changed
}

fn reports(span: &Record) -> Reports {
    match (span.has_spend(), span.is_model_call()) {
        (true, _) => Reports::Spend,
        (false, true) => Reports::Call,
        (false, false) => Reports::Nothing,
    }
}

/// An agent's span often has the only mention of the user, the session and the agent.
fn inherit(span: &mut Record, parent: &Record) -> bool {
    // A tool or an agent that a call sets off has prompts of its own.
    let shares_prompt = matches!(&*span.kind, kind::GENERATION | kind::OTHER);
    let fields = [
        (&mut span.end_user, &parent.end_user, true),
        (&mut span.session, &parent.session, true),
        (&mut span.agent, &parent.agent, true),
        (&mut span.environment, &parent.environment, true),
        (&mut span.prompt, &parent.prompt, shares_prompt),
        (&mut span.templates, &parent.templates, shares_prompt),
    ];
    let mut is_changed = false;
    for (own, given, passes) in fields {
        if passes && own.is_empty() && !given.is_empty() {
            own.clone_from(given);
            is_changed = true;
        }
    }
    is_changed
}
