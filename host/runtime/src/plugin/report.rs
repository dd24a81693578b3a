//! A plugin's report, as it is copied out of the plugin's memory.
//!
//! Every call returns a dozen facts. wasmtime's generated code looks up the type of each field as it goes,
//! and allocates each string, which was an eighth of a small call. So facts are read here, at the offsets
//! that the canonical ABI gives them. Those cannot change within a version of the contract.

use std::ops::Index;

use spantap_model::{FinishReason, Placement};
use wasmtime::component::__internal::wasmtime_environ::component::StringEncoding;
use wasmtime::component::__internal::{CanonicalAbiInfo, InstanceType, InterfaceType, LiftContext};
use wasmtime::component::{ComponentType, Lift, WasmList};
use wasmtime::{Result, bail, format_err};

use super::wit;

#[derive(ComponentType, Lift)]
#[component(record)]
pub(crate) struct Report {
    pub(crate) facts: Facts,
    pub(crate) content: Vec<wit::Content>,
    pub(crate) samples: Vec<wit::Sample>,
}

/// Nothing in these has been bounded yet.
pub(crate) struct Facts {
    pub(crate) list: Vec<Fact>,
    /// All their strings, one after another.
    text: String,
    pub(crate) with_lists: Vec<wit::Fact>,
}

/// The contract's `fact`, with nothing to drop.
#[derive(Clone, Copy)]
pub(crate) enum Fact {
    RequestModel(Str),
    ResponseModel(Str),
    ResponseId(Str),
    Operation(Str),
    SpanName(Str),
    StreamRequested,
    Attribute(Name, Scalar),
    Usage(Name, f64, Placement),
    ResetUsage,
    BilledUsd(f64),
    Output,
    ToolCallSeen(u32),
    Finish {
        choice: u32,
        reason: FinishReason,
        raw: Str,
        stop_sequence: Option<Str>,
    },
    End,
    Failure {
        code: Option<Str>,
        message: Option<Str>,
    },
    Unreadable(u32),
    /// A position in [`Facts::with_lists`], for `remember` or an attribute of `texts`.
    WithList(usize),
}

/// The place of a string in [`Facts`].
#[derive(Clone, Copy)]
pub(crate) struct Str(usize, usize);

#[derive(Clone, Copy)]
pub(crate) enum Name {
    Listed(u32),
    Spelled(Str),
}

#[derive(Clone, Copy)]
pub(crate) enum Scalar {
    Bool(bool),
    Int(i64),
    Double(f64),
    Text(Str),
}

impl Index<Str> for Facts {
    type Output = str;

    #[inline(always)]
    fn index(&self, Str(start, end): Str) -> &str {
        self.text.get(start..end).unwrap_or_default()
    }
}

/// Enough for the strings of most reports.
const TYPICAL_TEXT_BYTES: usize = 256;

/// One fact's bytes. Its case is the first, and its fields start at [`FIELDS`].
type Bytes = [u8; <wit::Fact as ComponentType>::SIZE32];
const FIELDS: usize = 8;

const PLACEMENTS: [Placement; 3] = [Placement::Inside, Placement::OutsideInput, Placement::OutsideOutput];
const FINISH_REASONS: [FinishReason; 7] = {
    use FinishReason::*;
    [Stop, Length, ToolCall, ContentFilter, Compaction, Error, Other]
};

#[allow(unsafe_code)]
// SAFETY: the layout and the check of the type are those that wasmtime generates for the same type.
unsafe impl ComponentType for Facts {
    type Lower = <Vec<wit::Fact> as ComponentType>::Lower;
    const ABI: CanonicalAbiInfo = Vec::<wit::Fact>::ABI;

    fn typecheck(ty: &InterfaceType, types: &InstanceType<'_>) -> Result<()> {
        Vec::<wit::Fact>::typecheck(ty, types)
    }
}

#[allow(unsafe_code)]
// SAFETY: the plugin's memory is only read, as a slice, by safe code.
unsafe impl Lift for Facts {
    fn linear_lift_from_flat(_: &mut LiftContext<'_>, _: InterfaceType, _: &Self::Lower) -> Result<Self> {
        bail!("a report is too large to be returned in registers")
    }

    fn linear_lift_from_memory(
        context: &mut LiftContext<'_>,
        ty: InterfaceType,
        bytes: &[u8],
    ) -> Result<Self> {
        // This checks the list's bounds and alignment, and counts it against the limit on output.
        let len = WasmList::<wit::Fact>::linear_lift_from_memory(context, ty, bytes)?.len();
        let (InterfaceType::List(list), Some(start)) = (ty, bytes.first_chunk()) else { bail!("not a list") };
        let (ty, start) = (context.types[list].element, u32::from_le_bytes(*start) as usize);
        let (list, text) = (Vec::with_capacity(len), String::with_capacity(TYPICAL_TEXT_BYTES));
        let mut facts = Self { list, text, with_lists: Vec::new() };
        for bytes in context.memory().get(start..).unwrap_or_default().as_chunks().0.iter().take(len) {
            let fact = Reader { context, ty, bytes, facts: &mut facts }.fact()?;
            facts.list.push(fact);
        }
        Ok(facts)
    }
}

struct Reader<'a, 'store> {
    context: &'a mut LiftContext<'store>,
    ty: InterfaceType,
    bytes: &'a Bytes,
    facts: &'a mut Facts,
}

impl Reader<'_, '_> {
    #[inline(always)]
    fn fact(&mut self) -> Result<Fact> {
        Ok(match self.bytes[0] {
            0 => Fact::RequestModel(self.text(0)?),
            1 => Fact::ResponseModel(self.text(0)?),
            2 => Fact::ResponseId(self.text(0)?),
            3 => Fact::Operation(self.text(0)?),
            4 => Fact::SpanName(self.text(0)?),
            5 => Fact::StreamRequested,
            6 => {
                let value = match self.at(16) {
                    [0] => Scalar::Bool(self.at(24) != [0]),
                    [1] => Scalar::Int(i64::from_le_bytes(self.at(24))),
                    [2] => Scalar::Double(f64::from_le_bytes(self.at(24))),
                    [3] => Scalar::Text(self.text(24)?),
                    _ => return self.with_list(),
                };
                Fact::Attribute(self.name()?, value)
            }
            7 => Fact::Usage(self.name()?, f64::from_le_bytes(self.at(16)), self.case(24, &PLACEMENTS)?),
            8 => Fact::ResetUsage,
            9 => Fact::BilledUsd(f64::from_le_bytes(self.at(0))),
            10 => Fact::Output,
            11 => Fact::ToolCallSeen(self.u32(0)),
            12 => Fact::Finish {
                choice: self.u32(0),
                reason: self.case(4, &FINISH_REASONS)?,
                raw: self.text(8)?,
                stop_sequence: self.optional_text(16)?,
            },
            13 => Fact::End,
            14 => Fact::Failure { code: self.optional_text(0)?, message: self.optional_text(12)? },
            16 => Fact::Unreadable(self.u32(0)),
            _ => return self.with_list(),
        })
    }

    #[inline(always)]
    fn name(&mut self) -> Result<Name> {
        let is_spelled = self.case(0, &[false, true])?;
        Ok(if is_spelled { Name::Spelled(self.text(4)?) } else { Name::Listed(self.u32(4)) })
    }

    /// The facts that hold a list are rare, and left to wasmtime. So is refusing a case that is unknown.
    #[inline(always)]
    fn with_list(&mut self) -> Result<Fact> {
        self.facts.with_lists.push(wit::Fact::linear_lift_from_memory(self.context, self.ty, self.bytes)?);
        Ok(Fact::WithList(self.facts.with_lists.len() - 1))
    }

    #[inline(always)]
    fn text(&mut self, offset: usize) -> Result<Str> {
        let start = self.facts.text.len();
        self.copy_text(offset)?;
        Ok(Str(start, self.facts.text.len()))
    }

    fn copy_text(&mut self, offset: usize) -> Result<()> {
        if self.context.options().string_encoding != StringEncoding::Utf8 {
            let pointer_and_len = &self.bytes[FIELDS + offset..][..8];
            self.facts.text +=
                &String::linear_lift_from_memory(self.context, InterfaceType::String, pointer_and_len)?;
            return Ok(());
        }
        let (start, len) = (self.u32(offset) as usize, self.u32(offset + 4) as usize);
        let bytes = self.context.memory().get(start..).and_then(|rest| rest.get(..len));
        let bytes = bytes.ok_or_else(|| format_err!("a string is out of bounds of memory"))?;
        self.context.consume_fuel(len)?;
        self.facts.text += str::from_utf8(bytes)?;
        Ok(())
    }

    #[inline(always)]
    fn optional_text(&mut self, offset: usize) -> Result<Option<Str>> {
        Ok(if self.case(offset, &[false, true])? { Some(self.text(offset + 4)?) } else { None })
    }

    #[inline(always)]
    fn case<T: Copy>(&self, offset: usize, cases: &[T]) -> Result<T> {
        let [case] = self.at(offset);
        cases.get(usize::from(case)).copied().ok_or_else(|| format_err!("unexpected discriminant: {case}"))
    }

    #[inline(always)]
    fn u32(&self, offset: usize) -> u32 {
        u32::from_le_bytes(self.at(offset))
    }

    #[inline(always)]
    fn at<const N: usize>(&self, offset: usize) -> [u8; N] {
        std::array::from_fn(|index| self.bytes[FIELDS + offset + index])
    }
}
