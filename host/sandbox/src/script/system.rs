//! The imports by which an interpreter ends its run. Each is a trap, which no script can catch.

use wasmtime::Result;

use self::bindings::plugward::script::system;
pub use self::bindings::plugward::script::system::Invocation;
use super::Ending;
use crate::process::Output;
use crate::wasm::host::Host;

pub mod bindings {
    // Python's world is a part of Node's.
    wasmtime::component::bindgen!({
        path: "interpreters/script.wit",
        world: "node",
        imports: { "plugward:script/native": async | trappable, default: trappable },
        exports: { default: async },
    });
}

/// The trap that carries an ending out of the instance.
#[derive(Debug, thiserror::Error)]
#[error("the script ended")]
pub struct Ended(pub Ending);

impl system::Host for Host {
    fn exit(&mut self, code: u8, stdout: Vec<u8>, stderr: Vec<u8>) -> Result<()> {
        let output = Output { code: code.into(), stdout, stderr };
        Err(Ended(if self.is_in_doubt { Ending::Overran(Ok(output)) } else { Ending::Exited(output) }).into())
    }

    fn unsupported(&mut self, what: String) -> Result<()> {
        let what = plugward_formats::text::shortened(&what, 200);
        Err(Ended(Ending::Unsupported { what, is_repeatable: self.is_repeatable() }).into())
    }

    fn doubt(&mut self) -> Result<()> {
        self.is_in_doubt = true;
        if self.is_repeatable() { Err(Ended(Ending::HandedOver).into()) } else { Ok(()) }
    }
}
