//! Sends the log to an OpenTelemetry collector, as OTLP over HTTP in its JSON encoding.
//!
//! The log itself is the queue. So no event waits for a collector, and one that was away misses nothing.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use http::{HeaderMap, HeaderName, HeaderValue};
use plugward_formats::hook::Decision;
use plugward_sandbox::Environment;
use rusqlite::{OptionalExtension, params};
use serde_json::{Value, json};
use url::Url;

use super::{Action, AuditLog, Filter, Logged};

/// Entries in one request.
const BATCH: usize = 500;

const TIMEOUT: Duration = Duration::from_secs(30);

const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";
const HEADERS: &str = "OTEL_EXPORTER_OTLP_HEADERS";

/// Where to send the log.
pub struct Collector {
    url: Url,
    client: reqwest::Client,
}

impl Collector {
    /// The collector at `endpoint`, or else the one that OpenTelemetry's variables name.
    pub fn new(endpoint: Option<&str>, environment: &Environment) -> Result<Self> {
        let endpoint =
            endpoint.or(environment.get(ENDPOINT)).with_context(|| format!("give a URL, or set {ENDPOINT}"))?;
        let url = format!("{}/v1/logs", endpoint.trim_end_matches('/').trim_end_matches("/v1/logs"));
        let url = Url::parse(&url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.context("the collector's address is no URL such as https://collector.example:4318")?;
        let pairs = environment.get(HEADERS).unwrap_or_default().split(',').filter(|pair| !pair.trim().is_empty());
        let headers: Option<HeaderMap> = pairs.map(header).collect();
        let headers = headers.with_context(|| format!("{HEADERS} is not of the form name=value,name=value"))?;
        // A redirect would carry the headers elsewhere.
        let client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        Ok(Self { url, client: client.default_headers(headers).timeout(TIMEOUT).build()? })
    }

    /// Its address, without the password that it may hold.
    fn name(&self) -> String {
        self.url.origin().ascii_serialization() + self.url.path()
    }

    /// Gives the number of entries that the collector took and threw away.
    async fn send(&self, entries: &[Logged]) -> Result<u64> {
        let service = [("service.name", "plugward"), ("service.version", env!("CARGO_PKG_VERSION"))];
        let records: Vec<_> = entries.iter().map(log_record).collect();
        let body = json!({"resourceLogs": [{
            "resource": {"attributes": service.map(|(key, value)| attribute(key, &value.into()))},
            "scopeLogs": [{"scope": {"name": "plugward.audit"}, "logRecords": records}],
        }]});
        let response = self.client.post(self.url.clone()).json(&body).send().await.map_err(|it| it.without_url())?;
        ensure!(response.status().is_success(), "it answered {}", response.status());
        let answer: Value = response.json().await.unwrap_or_default();
        let rejected = &answer["partialSuccess"]["rejectedLogRecords"];
        Ok(rejected.as_u64().or_else(|| rejected.as_str()?.parse().ok()).unwrap_or_default())
    }
}

fn header(pair: &str) -> Option<(HeaderName, HeaderValue)> {
    let (name, value) = pair.split_once('=')?;
    let value: Vec<u8> = percent_encoding::percent_decode_str(value.trim()).collect();
    Some((name.trim().parse().ok()?, HeaderValue::from_bytes(&value).ok()?))
}

impl AuditLog {
    /// Sends each entry that `collector` has yet to take, and counts them. After a failure, some may come twice.
    pub async fn export(&self, collector: &Collector) -> Result<usize> {
        let (name, mut sent) = (collector.name(), 0);
        let mut cursor = self.read(|connection| {
            let taken = connection.query_row("SELECT id FROM exports WHERE endpoint = ?1", [&name], |row| row.get(0));
            Ok(taken.optional()?.unwrap_or_default())
        })?;
        loop {
            let entries = self.after(&mut cursor, &Filter::default(), BATCH)?;
            if entries.is_empty() {
                return Ok(sent);
            }
            let rejected = collector.send(&entries).await.with_context(|| format!("cannot send the log to {name}"))?;
            let remember = "REPLACE INTO exports VALUES (?1, ?2)";
            self.file.database.with(|connection| Ok(connection.execute(remember, params![name, cursor])?))?;
            // The protocol forbids sending these again.
            if rejected > 0 {
                bail!("{name} rejected {rejected} of the entries {} to {cursor}", entries[0].id);
            }
            sent += entries.len();
        }
    }
}

fn log_record(logged: &Logged) -> Value {
    const INFO: u8 = 9;
    const WARN: u8 = 13;
    let action = &logged.entry.action;
    let is_warning = matches!(
        action,
        Action::Refused(_)
            | Action::NoVerdict { .. }
            | Action::Policy { .. }
            | Action::Verdict { decision: Decision::Deny, .. }
    );
    let fields = json!(logged);
    let attributes = fields.as_object().into_iter().flatten().filter_map(|(key, value)| match &**key {
        _ if value.is_null() => None,
        "time" => None,
        "user" => Some(attribute("user.name", value)),
        "machine" => Some(attribute("host.name", value)),
        "session" => Some(attribute("session.id", value)),
        _ => Some(attribute(&format!("plugward.{key}"), value)),
    });
    json!({
        "timeUnixNano": logged.entry.time.as_nanosecond().to_string(),
        "severityNumber": if is_warning { WARN } else { INFO },
        "eventName": format!("plugward.{}", <&str>::from(action)),
        "body": {"stringValue": logged.entry.to_string()},
        "attributes": attributes.collect::<Vec<_>>(),
    })
}

fn attribute(key: &str, value: &Value) -> Value {
    json!({"key": key, "value": any_value(value)})
}

fn any_value(value: &Value) -> Value {
    match value {
        Value::Null => json!({}),
        Value::Bool(flag) => json!({"boolValue": flag}),
        // No entry holds a fraction.
        Value::Number(number) => json!({"intValue": number.to_string()}),
        Value::String(text) => json!({"stringValue": text}),
        Value::Array(items) => json!({"arrayValue": {"values": Vec::from_iter(items.iter().map(any_value))}}),
        Value::Object(fields) => {
            json!({"kvlistValue": {"values": Vec::from_iter(fields.iter().map(|(key, value)| attribute(key, value)))}})
        }
    }
}
