//! Payload formats that several providers carry. Guests share them here, since one guest cannot
//! depend on another: both would export the contract.

pub mod anthropic;
pub mod cohere;
pub mod error;
pub mod metadata;
pub mod openai;
pub mod tools;
