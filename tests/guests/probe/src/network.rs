//! Verbs that use the network. The argument is a URL, and then a body if it is to be a POST.

use std::io::{Read, Write};
use std::net::TcpStream;

use plugward_sdk::Result;
use plugward_sdk::http::Request;
use wasip2::http::outgoing_handler;
use wasip2::http::types::{Fields, Method, OutgoingBody, OutgoingRequest, RequestOptions, Scheme};

use crate::{Outcome, done, pair};

pub fn run(verb: &str, argument: &str) -> Outcome {
    let (url, body) = pair(argument);
    Ok(Some(match verb {
        "fetch" => {
            let response = if body.is_empty() { Request::get(url) } else { Request::post(url).body(body) }.send()?;
            format!("{} {}", response.status, response.text()?)
        }
        "wasi-fetch" => wasi_fetch(url, body)?,
        "socket" => done(TcpStream::connect(argument)?),
        _ => return Ok(None),
    }))
}

fn wasi_fetch(url: &str, body: &str) -> Result<String> {
    let (authority, path) = url.trim_start_matches("http://").split_once('/').ok_or("the URL has no path")?;
    let request = OutgoingRequest::new(Fields::new());
    let malformed = |()| "malformed request";
    request.set_method(if body.is_empty() { &Method::Get } else { &Method::Post }).map_err(malformed)?;
    request.set_scheme(Some(&Scheme::Http)).map_err(malformed)?;
    request.set_authority(Some(authority)).map_err(malformed)?;
    request.set_path_with_query(Some(&format!("/{path}"))).map_err(malformed)?;
    let outgoing = (!body.is_empty()).then(|| request.body()).transpose().map_err(malformed)?;
    let options = RequestOptions::new();
    options.set_between_bytes_timeout((path == "stalled").then_some(10_000_000)).map_err(malformed)?;
    let pending = outgoing_handler::handle(request, Some(options))?;
    if let Some(outgoing) = outgoing {
        outgoing.write().map_err(malformed)?.write_all(body.as_bytes())?;
        OutgoingBody::finish(outgoing, None)?;
    }
    pending.subscribe().block();
    let response = pending.get().ok_or("no response")?.map_err(malformed)??;
    let (incoming, mut text) = (response.consume().map_err(malformed)?, String::new());
    incoming.stream().map_err(malformed)?.read_to_string(&mut text)?;
    Ok(format!("{} {text}", response.status()))
}
