//! Where notices go, besides the log. Only the config file says.

use std::time::Duration;

use axum::http::header::CONTENT_TYPE;
use axum::http::{Request, Uri};
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use lettre::message::MessageBuilder;
use lettre::message::header::ContentType;
use lettre::{AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor};
use spantap_export::{Versions, http_connector};
use spantap_model::Secret;
use spantap_model::console::{Alerts, Email};

use crate::error::{Error, Result};

const TIMEOUT: Duration = Duration::from_secs(30);

type Failure = Box<dyn std::error::Error + Send + Sync>;

#[derive(Clone)]
pub(crate) enum Channel {
    Webhook(Box<Client<HttpsConnector<HttpConnector>, String>>, Uri),
    Email(AsyncSmtpTransport<Tokio1Executor>, MessageBuilder),
}

impl Channel {
    pub(crate) fn all(alerts: &Alerts) -> Result<Vec<Self>> {
        let webhook = alerts
            .webhook
            .iter()
            .map(|url| Self::webhook(url).map_err(|it| Error::setting("alerts.webhook", it)));
        let email = alerts
            .email
            .iter()
            .map(|email| Self::email(email).map_err(|it| Error::setting("alerts.email", it)));
        webhook.chain(email).collect()
    }

    fn webhook(url: &Secret) -> Result<Self, Failure> {
        let uri = url
            .reveal()?
            .parse::<Uri>()
            .ok()
            .filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
        let uri = uri.ok_or("expected a URL that starts with http:// or https://")?;
        let mut client = Client::builder(TokioExecutor::new());
        Ok(Self::Webhook(
            Box::new(client.pool_max_idle_per_host(0).build(http_connector(Versions::Http1)?)),
            uri,
        ))
    }

    fn email(Email { smtp, from, to, .. }: &Email) -> Result<Self, Failure> {
        let address = |text: &str| text.parse().map_err(|_| format!("{text:?} is not an email address"));
        let mut message = Message::builder().from(address(from)?).header(ContentType::TEXT_PLAIN);
        for recipient in to {
            message = message.to(address(recipient)?);
        }
        if to.is_empty() {
            return Err("`to` has no address".into());
        }
        let mut url = url::Url::parse(&smtp.reveal()?)
            .map_err(|_| "`smtp` is not a URL such as smtps://user:password@host")?;
        // A password is never sent in the clear.
        if url.scheme() == "smtp" && url.password().is_some() {
            url.set_query(Some("tls=required"));
        }
        Ok(Self::Email(AsyncSmtpTransport::<Tokio1Executor>::from_url(url.as_str())?.build(), message))
    }

    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Webhook(..) => "webhook",
            Self::Email(..) => "email",
        }
    }

    pub(super) async fn send(&self, text: &str) -> Result<(), Failure> {
        let send = async {
            match self {
                Self::Webhook(client, uri) => {
                    let request =
                        Request::post(uri).header(CONTENT_TYPE, "application/json").body(for_slack(text))?;
                    let status = client.request(request).await.map_err(|error| root_cause(&error))?.status();
                    status.is_success().then_some(()).ok_or_else(|| format!("it answered {status}").into())
                }
                Self::Email(transport, message) => {
                    let message =
                        message.clone().date_now().message_id(None).subject(format!("[spantap] {text}"));
                    Ok(transport.send(message.body(text.to_owned())?).await.map(drop)?)
                }
            }
        };
        tokio::time::timeout(TIMEOUT, send).await?
    }
}

/// The client's own words are only `client error (Connect)`.
fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

/// A message in which a name from traffic can be no link, mention or markup.
fn for_slack(text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    // Servers that copy Slack's format find mentions and links in plain text. A zero-width space parts them.
    let text = text.replace('@', "@\u{200b}").replace("://", ":\u{200b}//").replace("](", "]\u{200b}(");
    serde_json::json!({"text": text, "mrkdwn": false, "parse": "none", "unfurl_links": false}).to_string()
}
