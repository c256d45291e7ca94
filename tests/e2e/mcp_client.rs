//! An MCP client of `plugward mcp serve`, which speaks plain JSON-RPC.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::harness::{PLUGWARD, Ran, User};

pub struct Client {
    pub process: Child,
    /// The result of `initialize`.
    pub greeting: Value,
    /// The notifications that have come so far.
    pub notes: Vec<Value>,
    output: BufReader<ChildStdout>,
    last_id: u64,
}

impl User {
    /// Starts `plugward mcp serve`, and shakes hands with it.
    #[track_caller]
    pub fn serve(&self, args: &[&str]) -> Client {
        let mut client = self.serve_without_handshake(args);
        let capabilities = json!({"elicitation": {}});
        let about = json!({"name": "test", "version": "1"});
        let params = json!({"protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": about});
        client.greeting = client.request("initialize", params)["result"].take();
        client.send(json!({"method": "notifications/initialized"}));
        client
    }

    pub fn serve_without_handshake(&self, args: &[&str]) -> Client {
        Client::of(self.command(PLUGWARD).args(["mcp", "serve"]).args(args))
    }
}

impl Client {
    /// Starts any program that speaks JSON-RPC in lines.
    pub fn of(command: &mut Command) -> Self {
        let mut process = command.stdin(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(process.stdout.take().unwrap());
        Self { process, greeting: Value::Null, notes: Vec::new(), output, last_id: 0 }
    }

    pub fn send_line(&mut self, line: &str) {
        writeln!(self.process.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    pub fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.send_line(&message.to_string());
    }

    /// Sends a request, and gives its id.
    pub fn begin(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.send(json!({"id": self.last_id, "method": method, "params": params}));
        self.last_id
    }

    #[track_caller]
    pub fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        assert!(
            !line.is_empty(),
            "the server ended: {}",
            std::io::read_to_string(self.process.stderr.take().unwrap()).unwrap()
        );
        serde_json::from_str(&line).unwrap()
    }

    /// The next message that is no notification.
    #[track_caller]
    pub fn reply(&mut self) -> Value {
        loop {
            match self.receive() {
                note if note.get("id").is_none() && note.get("method").is_some() => self.notes.push(note),
                reply => return reply,
            }
        }
    }

    /// Waits for a notification, unless it has come.
    #[track_caller]
    pub fn await_note(&mut self, method: &str) {
        while !self.notes.iter().any(|note| note["method"] == method) {
            let note = self.receive();
            self.notes.push(note);
        }
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.begin(method, params);
        self.reply()
    }

    #[track_caller]
    pub fn tool_names(&mut self) -> Vec<String> {
        let listed = self.request("tools/list", json!({}));
        listed["result"]["tools"].as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap().into()).collect()
    }

    /// The text of a call's result, or of its failure.
    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Result<String, String> {
        let reply = self.request("tools/call", json!({"name": tool, "arguments": arguments}));
        let Some(content) = reply["result"]["content"].as_array() else { return Err(reply["error"].to_string()) };
        let text = content.iter().map(|block| block["text"].as_str().unwrap()).collect::<Vec<_>>().join("\n");
        if reply["result"]["isError"] == true { Err(text) } else { Ok(text) }
    }

    /// Closes the server's input, upon which it must end well. Gives what it warned of.
    #[track_caller]
    pub fn finish(self) -> String {
        let ran = Ran::wait(self.process);
        assert_eq!(ran.code, Some(0), "{ran:?}");
        ran.stderr
    }
}
