//! A console that takes spans, and lists the stops that it is told to.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use axum::body::Body;
use http::Response;

use super::{net, wait_for};

/// Stops `mallory` in the default workspace.
pub(crate) const ONE_USER: &str = r#"{"stops": [{"workspace": "default", "user": "mallory"}]}"#;

pub(crate) struct Console {
    address: SocketAddr,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    answer: (u16, &'static str),
    fetches: usize,
}

impl Console {
    pub(crate) fn listing(stops: &'static str) -> Self {
        let state = Arc::new(Mutex::new(State { answer: (200, stops), fetches: 0 }));
        let shared = state.clone();
        let address = net::serve(move |request| {
            let state = &mut *shared.lock().unwrap();
            assert_eq!(request.headers()["authorization"], "Bearer a-key");
            let is_fetch = request.method() == "GET" && request.uri() == "/v1/budgets/stops";
            state.fetches += usize::from(is_fetch);
            let (status, body) = if is_fetch { state.answer } else { (200, "") };
            std::future::ready(Response::builder().status(status).body(Body::from(body)).unwrap())
        });
        Self { address, state }
    }

    /// The line of a config that feeds it.
    pub(crate) fn feed(&self, enforces: bool) -> String {
        let url = format!("http://{}", self.address);
        format!(
            "feed = {{ url = '{url}', key = 'a-key', enforce_budgets = {enforces}, refresh_seconds = 1 }}"
        )
    }

    pub(crate) fn fetches(&self) -> usize {
        self.state.lock().unwrap().fetches
    }

    /// Changes its answer, and waits for the tap to have taken that in.
    pub(crate) fn answer(&self, status: u16, body: &'static str) {
        self.state.lock().unwrap().answer = (status, body);
        self.wait_until_read(self.fetches() + 1);
    }

    /// A tap is done with one answer when it asks for the next.
    pub(crate) fn wait_until_read(&self, answers: usize) {
        wait_for(|| (self.fetches() > answers).then_some(()));
    }
}

/// An upstream that keeps each request's body, or `None` for one that broke off.
pub(crate) struct Upstream {
    pub(crate) address: SocketAddr,
    bodies: Arc<Mutex<Vec<Option<String>>>>,
}

impl Upstream {
    pub(crate) fn start() -> Self {
        let bodies = Arc::<Mutex<Vec<_>>>::default();
        let log = bodies.clone();
        let address = net::serve(move |request| {
            let log = log.clone();
            // A task of its own outlives a connection that is closed.
            let read = tokio::spawn(async move {
                let body = axum::body::to_bytes(Body::new(request.into_body()), usize::MAX).await;
                log.lock().unwrap().push(body.ok().map(|body| String::from_utf8(body.into()).unwrap()));
            });
            async {
                read.await.unwrap();
                Response::new(Body::from(super::REPLY))
            }
        });
        Self { address, bodies }
    }

    pub(crate) fn whole_bodies(&self) -> Vec<String> {
        self.bodies.lock().unwrap().iter().flatten().cloned().collect()
    }

    pub(crate) fn wait_for_broken_body(&self) {
        wait_for(|| self.bodies.lock().unwrap().contains(&None).then_some(()));
    }
}

/// A chat request that names its end user last, after more bytes than fit in one chunk if `is_long`.
pub(crate) fn request_of(user: &str, is_long: bool) -> String {
    let prompt = "x".repeat(if is_long { 4 << 20 } else { 1 });
    format!(r#"{{"model":"gpt-5","messages":[{{"role":"user","content":"{prompt}"}}],"user":"{user}"}}"#)
}

#[track_caller]
pub(crate) fn assert_refused(response: &str, whose: &str) {
    let (head, body) = response.split_once("\r\n\r\n").unwrap();
    assert!(head.starts_with("HTTP/1.1 402") && head.contains("x-should-retry: false"), "{head}");
    assert!(
        head.contains("content-type: application/json") && head.matches("content-type").count() == 1,
        "{head}"
    );
    let error = &serde_json::from_str::<serde_json::Value>(body).unwrap()["error"];
    assert_eq!(error["message"], format!("spantap: the budget of this {whose} is spent"));
    assert_eq!(error["type"], "insufficient_quota");
}

#[track_caller]
pub(crate) fn assert_served(response: &str) {
    assert!(response.starts_with("HTTP/1.1 200") && response.contains(super::REPLY), "{response}");
}
