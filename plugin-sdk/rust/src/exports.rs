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
            struct Component;

            impl $crate::Register for Component {
                const REGISTER: fn(&mut $crate::Plugin) -> $crate::Result<()> = $register;
            }

            #[cfg(target_family = "wasm")]
    $crate::bindings::export_handlers!(Component with_types_in $crate::bindings);
            // A native build, as for unit tests, exports nothing, and would find all of the plugin unused.
            #[cfg(not(target_family = "wasm"))]
            let _ = <Component as $crate::Register>::REGISTER;
        };
    };
}

/// Has `plugward plugin build` run some start-up work, so that every call begins with it done.
///
/// The argument is a `fn()` that fills statics. It cannot reach the host, files or the clock.
///
/// ```
/// use std::sync::LazyLock;
///
/// static SQUARES: LazyLock<Vec<u64>> = LazyLock::new(|| (0..10_000).map(|n| n * n).collect());
///
/// plugward_sdk::warm_up!(|| _ = LazyLock::force(&SQUARES));
/// ```
#[macro_export]
macro_rules! warm_up {
    ($work:expr) => {
        const _: () = {
            struct WarmUp;

            impl $crate::snapshot_bindings::Guest for WarmUp {
                fn wizer_initialize() {
                    let work: fn() = $work;
                    work();
                }
            }

            #[cfg(target_family = "wasm")]
    $crate::snapshot_bindings::export_warm_up!(WarmUp with_types_in $crate::snapshot_bindings);
            #[cfg(not(target_family = "wasm"))]
            let _ = <WarmUp as $crate::snapshot_bindings::Guest>::wizer_initialize;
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
