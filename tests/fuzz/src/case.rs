//! How the fuzzer's bytes become a plan, a way to split, and a body.

use spantap_wire::{EventPlan, Limits, Paths, Plan, Projection, Wake, WakeList};

use crate::reading::Appetite;

const PATHS: [&str; 8] = ["", "a", "a.b", "a[]", "a[].b", "[].a", "model", "usage.é"];
pub(crate) const SENTINEL: &str = "[DONE]";
pub(crate) const WAKING_KEY: &str = "usage";
pub(crate) const LATEST_KEY: &str = "model";
pub(crate) const SKIPPED_EVENT: &str = "delta";

/// In a body, each of the first few of these stands for a long run, so that a short input can pass the
/// limits on a key, a head and a held event.
const RUN_MARK: u8 = b'~';
const RUN_BYTES: [usize; 4] = [1020, 7150, 60, 8190];

/// Eight bytes of settings, and then a body.
#[derive(Debug)]
pub struct Case {
    pub body: Vec<u8>,
    pub(crate) paths: Paths,
    pub(crate) limits: Limits,
    pub(crate) chunk_sizes: [usize; 2],
    pub(crate) appetite: Appetite,
    flags: u8,
}

impl Case {
    pub fn new(input: &[u8]) -> Option<Self> {
        let (&[fields, masked, content, media, room, flags, first, second], body) =
            input.split_first_chunk()?;
        let [fields, masked, content, media] = [fields, masked, content, media].map(|bits| {
            (0..PATHS.len()).filter(|bit| is_set(bits, *bit)).map(|bit| PATHS[bit].into()).collect()
        });
        let size = |bits: u8| if bits < 8 { 1 << 20 } else { usize::from(bits - 8).pow(2) };
        Some(Self {
            body: with_runs(body),
            paths: Paths { fields, masked, content, media },
            limits: Limits {
                document_bytes: size(room >> 4).saturating_mul(4),
                text_bytes: is_set(flags, 0).then(|| size(room & 15)),
            },
            chunk_sizes: [first, second].map(|size| usize::from(size) + 1),
            appetite: Appetite {
                eager_documents: 2 * usize::from(flags >> 7),
                wants_quiet: is_set(flags, 6),
            },
            flags,
        })
    }

    /// A plan for a body that cannot be a stream.
    pub fn body_plan(&self) -> Plan {
        Plan { body: self.projection(), events: None, may_be_opaque: false }
    }

    pub fn stream_plan(&self) -> Plan {
        let optional = |bit, word: &str| is_set(self.flags, bit).then(|| word.to_owned());
        let wake = WakeList {
            keys: Vec::from_iter(optional(1, WAKING_KEY)),
            skip_events: Vec::from_iter(optional(2, SKIPPED_EVENT)),
            latest: Vec::from_iter(self.keeps_latest().then(|| LATEST_KEY.into())),
            ..WakeList::default()
        };
        let events = EventPlan {
            projection: self.projection(),
            quiet: is_set(self.flags, 5).then(|| self.projection()),
            wake: Wake::new(&wake),
            sentinels: vec![SENTINEL.into()],
            splits_arrays: true,
            base64_member: optional(3, "bytes"),
        };
        Plan { events: Some(events), ..self.body_plan() }
    }

    pub(crate) fn keeps_latest(&self) -> bool {
        is_set(self.flags, 4)
    }

    fn projection(&self) -> Projection {
        Projection::new(&self.paths, self.limits).expect("the paths are valid")
    }
}

fn is_set(bits: u8, bit: usize) -> bool {
    (bits >> bit) & 1 == 1
}

fn with_runs(body: &[u8]) -> Vec<u8> {
    let mut pieces = body.splitn(RUN_BYTES.len() + 1, |byte| *byte == RUN_MARK);
    let mut body = pieces.next().unwrap_or_default().to_vec();
    for (piece, run) in pieces.zip(RUN_BYTES) {
        body.resize(body.len() + run, b'x');
        body.extend(piece);
    }
    body
}
