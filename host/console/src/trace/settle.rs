//! What a span's row owes to the rest of its trace. The result is the same in whatever order spans come.

use spantap_model::Text;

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

/// How much a span knows of a call, from the least to the most.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Reports {
    #[default]
    Nothing,
    Call,
    Estimate,
    Usage,
    Cost,
}

/// Decides which spans are counted, and hands down whose they are. Says of each whether it changed.
pub(crate) fn settle(spans: &mut [Record]) -> Vec<bool> {
    let tree = Tree::of(spans);
    let mut counted = knows_more_than_below(spans, &tree);
    let mut changed = vec![false; spans.len()];
    // The counted model call above each span, of which the span may be a poorer view.
    let mut better_views = vec![None::<usize>; spans.len()];
    for &position in &tree.order {
        let (span, parent) = (&spans[position], tree.parents[position]);
        let better = parent.and_then(|parent| better_views[parent]).filter(|_| !makes_own_calls(span));
        let is_failed_attempt = span.is_error() && !span.has_spend();
        if let Some(above) = better
            && let Ok([span, better]) = spans.get_disjoint_mut([position, above])
            && span.kind == better.kind
            && !is_failed_attempt
        {
            counted[position] = false;
            // Only a tap knows the app.
            changed[above] |= fill(&mut better.app, &span.app);
        }
        better_views[position] =
            better.or((counted[position] && spans[position].is_model_call()).then_some(position));
        changed[position] |=
            std::mem::replace(&mut spans[position].counted, counted[position]) != counted[position];
        if let Some(Ok([span, parent])) = parent.map(|parent| spans.get_disjoint_mut([position, parent])) {
            changed[position] |= inherit(span, parent);
        }
    }
    changed
}

fn knows_more_than_below(spans: &[Record], tree: &Tree) -> Vec<bool> {
    let (mut knows_more, mut below) = (vec![false; spans.len()], vec![Below::default(); spans.len()]);
    for &position in tree.order.iter().rev() {
        let (span, mut seen) = (&spans[position], below[position]);
        let own = reports(span);
        // A total is never better than its parts, however little is known of their cost.
        let as_total = own.min(Reports::Estimate);
        knows_more[position] = match &*span.kind {
            kind::GENERATION => {
                own > std::mem::replace(&mut seen.generation, own.max(below[position].generation))
            }
            kind::EMBEDDING => {
                own > std::mem::replace(&mut seen.embedding, own.max(below[position].embedding))
            }
            _ if span.output_tokens.is_some() => as_total > seen.anywhere,
            // With no output, it may be the total of embeddings.
            _ => as_total > seen.anywhere.max(seen.embedding),
        };
        if span.kind != kind::EMBEDDING {
            seen.anywhere = seen.anywhere.max(own);
        }
        if makes_own_calls(span) {
            (seen.generation, seen.embedding) = Default::default();
        }
        if let Some(above) = tree.parents[position].map(|parent| &mut below[parent]) {
            above.anywhere = above.anywhere.max(seen.anywhere);
            above.generation = above.generation.max(seen.generation);
            above.embedding = above.embedding.max(seen.embedding);
        }
    }
    knows_more
}

fn makes_own_calls(span: &Record) -> bool {
    matches!(&*span.kind, kind::TOOL | kind::RETRIEVAL | kind::AGENT)
}

fn reports(span: &Record) -> Reports {
    match &*span.gap {
        _ if !span.has_spend() && !span.is_model_call() => Reports::Nothing,
        _ if !span.has_spend() => Reports::Call,
        "" => Reports::Cost,
        "unpriced" => Reports::Usage,
        _ => Reports::Estimate,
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
    let passed = fields.into_iter().filter(|(.., passes)| *passes);
    passed.fold(false, |is_changed, (own, given, _)| fill(own, given) | is_changed)
}

fn fill(own: &mut Text, given: &str) -> bool {
    let is_filled = own.is_empty() && !given.is_empty();
    if is_filled {
        own.push_str(given);
    }
    is_filled
}
