//! Joins the component's exports to the author's `register` function.

use crate::bindings::exports::plugward::plugin::handlers::{Guest, Registration};
use crate::error::describe;
use crate::plugin::Call;
use crate::{Answer, Event, Level, Plugin, Result, log};

/// Makes the crate a plugin. The argument is a `fn(&mut Plugin) -> Result<()>`.
#[macro_export]
macro_rules! export {
    ($register:expr) => {
        const _: () = {
            #[allow(dead_code, reason = "a native build, as for unit tests, exports nothing")]
            struct Component;

            impl $crate::Register for Component {
                const REGISTER: fn(&mut $crate::Plugin) -> $crate::Result<()> = $register;
            }

            #[cfg(target_family = "wasm")]
    $crate::bindings::export_handlers!(Component with_types_in $crate::bindings);
            #[cfg(not(target_family = "wasm"))]
            let _ = <Component as $crate::Register>::REGISTER;
        };
    };
}

/// Implemented by [`export!`].
pub trait Register {
    /// The author's function.
    const REGISTER: fn(&mut Plugin) -> Result<()>;
}

impl<T: Register> Guest for T {
    fn activate() -> Result<Registration, String> {
        run::<T>(Call::Activate, Vec::new()).map(Plugin::into_registration)
    }

    fn handle_hook(index: u32, shared: Vec<u8>, event: Event) -> Result<Answer, String> {
        run::<T>(Call::Hook(index, event), shared)?.into_answer().map_err(describe)
    }

    fn run_skill(index: u32, shared: Vec<u8>, arguments: String) -> Result<String, String> {
        run::<T>(Call::Skill(index, arguments), shared)?.into_text().map_err(describe)
    }

    fn call_tool(index: u32, shared: Vec<u8>, input: String) -> Result<String, String> {
        run::<T>(Call::Tool(index, input), shared)?.into_text().map_err(describe)
    }
}

fn run<T: Register>(call: Call, shared: Vec<u8>) -> Result<Plugin, String> {
    // A panic reaches the host as a bare trap, so its message has to go ahead by the log.
    std::panic::set_hook(Box::new(|panic| log(Level::Error, &panic.to_string())));
    let mut plugin = Plugin::new(call, shared);
    T::REGISTER(&mut plugin).map_err(describe)?;
    Ok(plugin)
}
