//! Envoy's C interface for dynamic modules, and all of this crate's `unsafe`.
//!
//! The signatures follow `source/extensions/dynamic_modules/abi/abi.h`, and rest on these invariants:
//!
//! 1. Envoy hands back only the pointers that a `new` hook gave it, and none after its `destroy` hook.
//! 2. A stream's hooks run on one worker. One runs inside another only if the outer one ends the stream,
//!    which only [`admit`] does, once it has let go of the filter. So `&mut Filter` is unique, and an `Rc`
//!    stays on its thread.
//! 3. What Envoy lends lasts until the hook returns or a setter is called. So a getter's result borrows
//!    the [`Envoy`] of that hook, and setters take it mutably.
//! 4. No panic may unwind into Envoy. So each hook that does any work does it inside [`contain`].
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::ffi::c_char;
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::rc::Rc;
use std::sync::LazyLock;
use std::{ptr, slice};

use smallvec::SmallVec;
use spantap::Refusal;

use crate::attempts::SharedAttempts;
use crate::config::FilterConfig;
use crate::filter::Filter;
use crate::log::{self, contain};

/// Envoy's side of a filter.
#[repr(C)]
pub(crate) struct Envoy(UnsafeCell<[u8; 0]>);

/// A span of Envoy's tracer.
#[repr(C)]
struct Span(UnsafeCell<[u8; 0]>);

/// Borrowed bytes. The pointer may be null if there are none.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(crate) struct Bytes<'a>(*const u8, usize, PhantomData<&'a [u8]>);

impl<'a> Bytes<'a> {
    pub(crate) fn get(self) -> &'a [u8] {
        // SAFETY: it was made from a `&'a [u8]`, or Envoy lent it for `'a` (invariant 3).
        if self.0.is_null() { &[] } else { unsafe { slice::from_raw_parts(self.0, self.1) } }
    }
}

impl<'a, T: AsRef<[u8]> + ?Sized> From<&'a T> for Bytes<'a> {
    fn from(bytes: &'a T) -> Self {
        let bytes = bytes.as_ref();
        Self(bytes.as_ptr(), bytes.len(), PhantomData)
    }
}

/// Which headers, or which newly received piece of a body.
#[repr(u32)]
#[derive(Clone, Copy)]
pub(crate) enum Side {
    Request = 0,
    Response = 2,
}

#[repr(u32)]
pub(crate) enum Attribute {
    ResponseCodeDetails = 16,
    UpstreamAddress = 41,
    UpstreamAttempts = 53,
}

#[repr(u32)]
pub(crate) enum Source {
    Dynamic = 0,
    Route = 1,
    Cluster = 2,
    Host = 3,
}

#[repr(u32)]
#[derive(Clone, Copy)]
pub(crate) enum Level {
    Debug = 1,
    Info = 2,
    Warn = 3,
    Error = 4,
}

/// Declares Envoy's functions, under their names less a prefix.
macro_rules! callbacks {
    ($prefix:literal: $($vis:vis $safety:ident fn $name:ident $(<$lifetime:lifetime>)?
        ($($parameters:tt)*) $(-> $result:ty)?;)*) => {
        // SAFETY: the types are those of abi.h, and the lifetimes are those of invariant 3.
        unsafe extern "C" {$(
            #[link_name = concat!("envoy_dynamic_module_callback_", $prefix, stringify!($name))]
            $vis $safety fn $name $(<$lifetime>)? ($($parameters)*) $(-> $result)?;
        )*}
    };
}

callbacks! { "":
    pub(crate) safe fn log(level: Level, message: Bytes<'_>);
    pub(crate) safe fn log_enabled(level: Level) -> bool;
}

callbacks! { "http_":
    pub(crate) safe fn get_header<'a>(envoy: &'a Envoy, side: Side, name: Bytes<'_>, value: &mut Bytes<'a>,
        index: usize, count: Option<&mut usize>) -> bool;
    pub(crate) safe fn filter_get_attribute_string<'a>(envoy: &'a Envoy, id: Attribute, value: &mut Bytes<'a>)
        -> bool;
    pub(crate) safe fn filter_get_attribute_int(envoy: &Envoy, id: Attribute, value: &mut u64) -> bool;
    pub(crate) safe fn get_metadata_string<'a>(envoy: &'a Envoy, source: Source, namespace: Bytes<'_>,
        key: Bytes<'_>, value: &mut Bytes<'a>) -> bool;
    pub(crate) safe fn set_dynamic_metadata_string(envoy: &mut Envoy, namespace: Bytes<'_>, key: Bytes<'_>,
        value: Bytes<'_>);
    pub(crate) safe fn set_dynamic_metadata_number(envoy: &mut Envoy, namespace: Bytes<'_>, key: Bytes<'_>,
        value: f64);

    safe fn get_active_span(envoy: &Envoy) -> Option<&Span>;
    unsafe fn span_get_trace_id(span: &Span, id: &mut Bytes<'_>) -> bool;
    unsafe fn span_get_span_id(span: &Span, id: &mut Bytes<'_>) -> bool;
    safe fn get_headers_size(envoy: &Envoy, side: Side) -> usize;
    unsafe fn get_headers<'a>(envoy: &'a Envoy, side: Side, headers: *mut [Bytes<'a>; 2]) -> bool;
    safe fn get_body_chunks_size(envoy: &Envoy, side: Side) -> usize;
    unsafe fn get_body_chunks<'a>(envoy: &'a Envoy, side: Side, chunks: *mut Bytes<'a>) -> bool;
    unsafe fn send_response(envoy: &mut Envoy, status: u32, headers: *const [Bytes<'_>; 2], count: usize,
        body: Bytes<'_>, details: Bytes<'_>);
    safe fn get_filter_state_object(envoy: &Envoy, key: Bytes<'_>) -> *const ();
    unsafe fn set_filter_state_object(envoy: &mut Envoy, key: Bytes<'_>, object: *const (),
        release: unsafe extern "C" fn(*const ()), life_span: u32) -> bool;
}

/// It has its own address, since another build of this library may be in the same Envoy.
static ATTEMPTS_KEY: LazyLock<String> = LazyLock::new(|| format!("spantap.attempts.{:p}", &ATTEMPTS_KEY));
const LIFE_OF_FILTER_CHAIN: u32 = 0;

impl Envoy {
    /// Each header's name and value.
    pub(crate) fn headers(&self, side: Side) -> SmallVec<[Bytes<'_>; 2], 32> {
        let mut headers = SmallVec::from_elem(Default::default(), get_headers_size(self, side));
        // SAFETY: there is room for as many as Envoy has just said.
        unsafe { get_headers(self, side, headers.as_mut_ptr()) };
        headers
    }

    /// The bytes that have just come, where they lie.
    pub(crate) fn chunks(&self, side: Side) -> SmallVec<Bytes<'_>, 16> {
        let mut chunks = SmallVec::from_elem(Bytes::default(), get_body_chunks_size(self, side));
        // SAFETY: there is room for as many as Envoy has just said.
        unsafe { get_body_chunks(self, side, chunks.as_mut_ptr()) };
        chunks
    }

    /// The trace's id and the span's, if Envoy traces this request.
    pub(crate) fn span_ids(&self) -> Option<(u128, u128)> {
        let span = get_active_span(self)?;
        let read = |get: unsafe extern "C" fn(&Span, &mut Bytes<'_>) -> bool| {
            let mut id = Bytes::default();
            // SAFETY: an id lasts until the next is asked for, and is parsed before that.
            let hex = unsafe { get(span, &mut id) }.then(|| id.get())?;
            u128::from_str_radix(str::from_utf8(hex).ok()?, 16).ok()
        };
        Some((read(span_get_trace_id)?, read(span_get_span_id)?))
    }

    /// What another filter of this request has shared.
    pub(crate) fn shared_attempts(&self) -> Option<SharedAttempts> {
        let object = get_filter_state_object(self, ATTEMPTS_KEY.as_str().into());
        // SAFETY: only `share_attempts` uses this key, and Envoy still holds the count that it was given.
        (!object.is_null()).then(|| unsafe {
            SharedAttempts::increment_strong_count(object.cast());
            SharedAttempts::from_raw(object.cast())
        })
    }

    /// Has Envoy keep the attempts for as long as the request.
    pub(crate) fn share_attempts(&mut self, attempts: SharedAttempts) {
        unsafe extern "C" fn release(object: *const ()) {
            // SAFETY: Envoy calls this once, on the stream's worker, with the pointer from `into_raw`.
            contain(|| drop(unsafe { SharedAttempts::from_raw(object.cast()) }));
        }
        let object = Rc::into_raw(attempts).cast();
        // SAFETY: `release` fits the object, and Envoy calls it even if this fails.
        unsafe {
            set_filter_state_object(self, ATTEMPTS_KEY.as_str().into(), object, release, LIFE_OF_FILTER_CHAIN)
        };
    }
}

/// Exports functions for Envoy to call, under their names and a prefix.
macro_rules! hooks {
    ($prefix:literal: $(fn $name:ident($($parameters:tt)*) $(-> $result:ty)? $body:block)*) => {$(
        // SAFETY: Envoy reserves these names for a module's hooks, and the types are those of abi.h.
        #[unsafe(export_name = concat!("envoy_dynamic_module_on_", $prefix, stringify!($name)))]
        extern "C" fn $name($($parameters)*) $(-> $result)? $body
    )*};
}

hooks! { "":
    fn program_init() -> *const c_char {
        contain(log::install).map_or(ptr::null(), |()| c"v0.2.0".as_ptr())
    }
}

const CONTINUE: u32 = 0;
const STOP_HEADERS: u32 = 1;
const STOP_BODY_UNBUFFERED: u32 = 3;

/// Runs a step that reads the request. If the call is then over budget, answers it and returns `stop`.
fn admit(
    envoy: &mut Envoy,
    mut filter: NonNull<Filter>,
    step: fn(&mut Filter, &mut Envoy),
    stop: u32,
) -> u32 {
    let mut refusal = None;
    // SAFETY: it is live and unique (invariants 1 and 2), and is not used once the answer is being sent.
    unsafe { filter.as_mut() }.guard(|filter| {
        step(filter, envoy);
        refusal = filter.refusal(envoy);
    });
    let Some(refusal) = refusal else { return CONTINUE };
    let headers = Vec::from_iter(refusal.headers().iter().map(|(name, value)| [name.into(), value.into()]));
    let (status, body) = (refusal.status().as_u16().into(), refusal.body().into());
    // SAFETY: there are as many headers as it is told.
    unsafe {
        send_response(envoy, status, headers.as_ptr(), headers.len(), body, Refusal::ERROR_TYPE.into())
    };
    stop
}

/// Runs a step of a filter. Whatever happens in it, the traffic goes on.
fn proceed(filter: &mut Filter, step: impl FnOnce(&mut Filter)) -> u32 {
    filter.guard(step);
    CONTINUE
}

hooks! { "http_filter_":
    fn config_new(_: *const (), name: Bytes<'_>, config: Bytes<'_>) -> Option<Box<FilterConfig>> {
        contain(|| FilterConfig::load(name.get(), config.get())).flatten().map(Box::new)
    }
    fn config_destroy(config: Option<Box<FilterConfig>>) {
        contain(|| drop(config));
    }
    fn new(config: &FilterConfig, _: *const ()) -> Box<Filter> {
        Box::new(Filter::new(&config.observer))
    }
    fn request_headers(envoy: &mut Envoy, filter: NonNull<Filter>, _: bool) -> u32 {
        admit(envoy, filter, Filter::request_headers, STOP_HEADERS)
    }
    fn request_body(envoy: &mut Envoy, filter: NonNull<Filter>, _: bool) -> u32 {
        admit(envoy, filter, |filter, envoy| filter.request_body(envoy), STOP_BODY_UNBUFFERED)
    }
    fn request_trailers(_: &mut Envoy, filter: &mut Filter) -> u32 {
        proceed(filter, |_| {})
    }
    fn response_headers(envoy: &mut Envoy, filter: &mut Filter, is_last: bool) -> u32 {
        proceed(filter, |filter| filter.response_headers(envoy, is_last))
    }
    fn response_body(envoy: &mut Envoy, filter: &mut Filter, is_last: bool) -> u32 {
        proceed(filter, |filter| filter.response_body(envoy, is_last))
    }
    fn response_trailers(envoy: &mut Envoy, filter: &mut Filter) -> u32 {
        proceed(filter, |filter| filter.response_end(envoy))
    }
    fn stream_complete(envoy: &mut Envoy, filter: &mut Filter) {
        proceed(filter, |filter| filter.stream_complete(envoy));
    }
    fn destroy(filter: Box<Filter>) {
        contain(|| filter.destroy());
    }

    // Envoy wants these to exist. In C's calling convention, a function may ignore its arguments.
    fn http_callout_done() {}
    fn http_stream_headers() {}
    fn http_stream_data() {}
    fn http_stream_trailers() {}
    fn http_stream_complete() {}
    fn http_stream_reset() {}
    fn scheduled() {}
    fn downstream_above_write_buffer_high_watermark() {}
    fn downstream_below_write_buffer_low_watermark() {}
}
