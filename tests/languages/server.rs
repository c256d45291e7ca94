//! An HTTP server on the loopback interface.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

pub struct Request {
    /// Such as `GET /a?b`.
    pub line: String,
    pub headers: HashMap<String, String>,
    pub body: String,
}

/// Serves until the tests end, and gives its port. `answer` gives a status with any header lines, and a body.
pub fn serve(answer: impl Fn(Request) -> (String, String) + Send + 'static) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for stream in listener.incoming().map(Result::unwrap) {
            let mut reader = BufReader::new(&stream);
            let mut head = reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
            let line = head.next().unwrap().trim_end_matches(" HTTP/1.1").to_owned();
            let header = |line: String| line.split_once(": ").map(|(name, value)| (name.into(), value.into()));
            let headers: HashMap<String, String> = head.filter_map(header).collect();
            let length = headers.get("content-length").map_or(0, |length| length.parse().unwrap());
            let body = std::io::read_to_string(reader.take(length)).unwrap();
            let (status, body) = answer(Request { line, headers, body });
            write!(&stream, "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len())
                .unwrap();
        }
    });
    port
}
