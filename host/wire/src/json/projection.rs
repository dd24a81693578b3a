//! Declared paths, compiled into the tree that a projector walks.

use std::collections::BTreeMap;

use fearless_simd::Simd;
use serde::Deserialize;

use super::input::{Token, WINDOW};
use crate::Limits;

/// Enough of a media string for its URL, or for the type at the start of a data URL.
const MEDIA_BYTES: usize = 1 << 10;
/// A captured array keeps its last items, up to this many times the limit on one text.
const TEXTS_PER_ARRAY: usize = 4;
/// A document's content may take this many times the limit on one array.
const ARRAYS_PER_DOCUMENT: usize = 8;
/// The deepest nesting that is kept. Parsers that recurse can then read any projected document.
pub(super) const MAX_DEPTH: usize = 64;

/// The parts of a JSON document to keep.
///
/// `a.b` is a member of an object, `a[]` is each item of an array, and the empty path is the whole
/// document. A path covers all that is below it, except where a longer path says otherwise.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Paths {
    /// Kept as they are.
    pub fields: Vec<String>,
    /// Content whose presence matters: masked, or clipped if content is captured.
    pub masked: Vec<String>,
    /// Left out, or clipped if content is captured.
    pub content: Vec<String>,
    /// Left out, or clipped to a short prefix if content is captured.
    pub media: Vec<String>,
}

impl Paths {
    /// Whether any path takes the document for an array.
    pub fn has_root_array(&self) -> bool {
        [&self.fields, &self.masked, &self.content, &self.media]
            .into_iter()
            .flatten()
            .any(|path| path.starts_with("[]"))
    }
}

/// A path that cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("invalid path {0:?}: write members as `a.b` and the items of an array as `a[]`")]
pub struct PathError(String);

/// [`Paths`], ready for use.
#[derive(Debug)]
pub struct Projection {
    nodes: Vec<Node>,
    pub(super) root: Option<NodeId>,
    pub(super) field_bytes: usize,
    pub(super) content_bytes: usize,
    pub(super) array_bytes: usize,
    pub(crate) captures: bool,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct NodeId(u32);

/// What to do with one value. A child of `None` is left out.
#[derive(Debug)]
pub(super) struct Node {
    pub(super) treatment: Treatment,
    pub(super) items: Option<NodeId>,
    /// Indexed by the length of their keys, which leaves few to compare.
    members: Vec<Vec<Member>>,
    other_members: Option<NodeId>,
}

#[derive(Debug)]
struct Member {
    name: Box<[u8]>,
    /// As much as fits of the name with its opening quote, to compare with a [`Token`] in one step.
    window: [u8; WINDOW],
    node: Option<NodeId>,
}

impl Member {
    fn new(name: &[u8], node: Option<NodeId>) -> Self {
        let mut window = [b'"'; WINDOW];
        window[1..].iter_mut().zip(name).for_each(|(place, byte)| *place = *byte);
        Self { name: name.into(), window, node }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Treatment {
    Keep,
    Mask,
    Clip { text_bytes: usize },
}

impl Node {
    #[inline(always)]
    pub(super) fn member(&self, key: &[u8]) -> Option<NodeId> {
        self.find(key.len(), |member| *member.name == *key)
    }

    /// The same as [`Self::member`], for a short key that is still in its chunk.
    #[inline(always)]
    pub(super) fn plain_member(&self, simd: impl Simd, key: Token<'_>) -> Option<NodeId> {
        let len = key.key().len();
        self.find(
            len,
            #[inline(always)]
            |member| key.shared_len(simd, &member.window) > len,
        )
    }

    #[inline(always)]
    fn find(&self, len: usize, is_it: impl Fn(&Member) -> bool) -> Option<NodeId> {
        // A plain loop, since the closures of an iterator may not be inlined into the SIMD code.
        for member in self.members.get(len).map_or(&[][..], Vec::as_slice) {
            if is_it(member) {
                return member.node;
            }
        }
        self.other_members
    }

    pub(super) fn has_members(&self) -> bool {
        !self.members.is_empty() || self.other_members.is_some()
    }
}

impl Projection {
    /// Compiles `paths`. Of two lists that hold the same path, the one that reveals less wins.
    pub fn new(paths: &Paths, limits: Limits) -> Result<Self, PathError> {
        let clip = |most: usize| limits.text_bytes.map(|n| Treatment::Clip { text_bytes: n.min(most) });
        let lists = [
            (&paths.fields, Some(Treatment::Keep)),
            (&paths.content, clip(usize::MAX)),
            (&paths.masked, clip(usize::MAX).or(Some(Treatment::Mask))),
            (&paths.media, clip(MEDIA_BYTES)),
        ];
        let mut tree = Declared::default();
        for (list, treatment) in lists {
            for path in list {
                tree.at(path).ok_or_else(|| PathError(path.clone()))?.treatment = Some(treatment);
            }
        }

        let array_bytes = limits.text_bytes.unwrap_or(0).saturating_mul(TEXTS_PER_ARRAY);
        let mut projection = Self {
            nodes: Vec::new(),
            root: None,
            field_bytes: limits.document_bytes,
            content_bytes: array_bytes.saturating_mul(ARRAYS_PER_DOCUMENT),
            array_bytes,
            captures: limits.text_bytes.is_some(),
        };
        projection.root = projection.add(&tree, None);
        Ok(projection)
    }

    /// Whether nothing at all is kept.
    pub fn is_empty(&self) -> bool {
        self.root.is_none()
    }

    #[inline]
    pub(super) fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.0 as usize]
    }

    fn add(&mut self, declared: &Declared, inherited: Option<Treatment>) -> Option<NodeId> {
        let treatment = declared.treatment.unwrap_or(inherited);
        // A mask hides what is below it; the other treatments apply all the way down.
        let below = treatment.filter(|treatment| *treatment != Treatment::Mask);
        let rest = below.map(|treatment| self.add_uniform(treatment));
        let items = declared.items.as_ref().map_or(rest, |items| self.add(items, below));
        let mut members = Vec::new();
        for (name, member) in &declared.members {
            let node = self.add(member, below);
            if node.is_some() || rest.is_some() {
                members.resize_with(members.len().max(name.len() + 1), Vec::new);
                members[name.len()].push(Member::new(name.as_bytes(), node));
            }
        }

        let leads_somewhere = items.is_some() || !members.is_empty();
        let treatment = treatment.or(leads_somewhere.then_some(Treatment::Mask))?;
        Some(self.push(Node { treatment, items, members, other_members: rest }))
    }

    /// Adds a node that is its own child.
    fn add_uniform(&mut self, treatment: Treatment) -> NodeId {
        let itself = Some(NodeId(self.nodes.len() as u32));
        self.push(Node { treatment, items: itself, members: Vec::new(), other_members: itself })
    }

    fn push(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        NodeId(self.nodes.len() as u32 - 1)
    }
}

/// The paths as they were declared, merged into a tree.
#[derive(Default)]
struct Declared {
    /// `Some(None)` for a path that is declared as left out.
    treatment: Option<Option<Treatment>>,
    members: BTreeMap<String, Declared>,
    items: Option<Box<Declared>>,
}

impl Declared {
    /// The node at `path`, made if need be; `None` if the path is invalid.
    fn at(&mut self, path: &str) -> Option<&mut Self> {
        if path.is_empty() {
            return Some(self);
        }
        if path.matches(['.', '[']).count() >= MAX_DEPTH {
            return None;
        }
        let mut node = self;
        for (position, step) in path.split('.').enumerate() {
            let name = step.trim_end_matches("[]");
            let arrays = (step.len() - name.len()) / "[]".len();
            let is_root_array = position == 0 && arrays > 0;
            if name.contains(['[', ']']) || (name.is_empty() && !is_root_array) {
                return None;
            }
            if !name.is_empty() {
                node = node.members.entry(name.to_owned()).or_default();
            }
            for _ in 0..arrays {
                node = node.items.get_or_insert_default();
            }
        }
        Some(node)
    }
}
