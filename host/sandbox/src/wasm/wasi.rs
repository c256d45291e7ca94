//! WASI 0.2, interface by interface, so that nothing is linked by accident.
//!
//! Clocks, random numbers and streams are wasmtime's. Files, variables, output and HTTP are ours.

use plugward_formats::permission::Kind;
use wasmtime::Result;
use wasmtime::component::{HasSelf, Linker, Resource, ResourceTable};
use wasmtime_wasi::cli::{WasiCli, WasiCliView};
use wasmtime_wasi::clocks::{WasiClocks, WasiClocksView};
use wasmtime_wasi::p2::DynOutputStream;
use wasmtime_wasi::p2::bindings::{cli, clocks, filesystem, io, random, sockets};
use wasmtime_wasi::random::{WasiRandom, WasiRandomView};
use wasmtime_wasi::sockets::{WasiSockets, WasiSocketsCtxView, WasiSocketsView};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use super::host::Host;
use super::log::Stream;
use crate::grant::{Cause, Refusal};

/// The most random bytes in one request, which no deadline can interrupt.
const MAX_RANDOM_BYTES: u64 = 1 << 20;

pub fn add_to_linker(l: &mut Linker<Host>) -> Result<()> {
    type Ours = HasSelf<Host>;
    type Table = HasSelf<ResourceTable>;

    io::error::add_to_linker::<_, Table>(l, |host| &mut host.table)?;
    io::poll::add_to_linker::<_, Table>(l, |host| &mut host.table)?;
    io::streams::add_to_linker::<_, Table>(l, |host| &mut host.table)?;

    clocks::monotonic_clock::add_to_linker::<_, WasiClocks>(l, Host::clocks)?;
    clocks::wall_clock::add_to_linker::<_, WasiClocks>(l, Host::clocks)?;
    random::insecure::add_to_linker::<_, WasiRandom>(l, Host::random)?;
    random::insecure_seed::add_to_linker::<_, WasiRandom>(l, Host::random)?;
    random::random::add_to_linker::<_, WasiRandom>(l, Host::random)?;

    cli::environment::add_to_linker::<_, Ours>(l, |host| host)?;
    cli::stderr::add_to_linker::<_, Ours>(l, |host| host)?;
    cli::stdout::add_to_linker::<_, Ours>(l, |host| host)?;
    cli::exit::add_to_linker::<_, WasiCli>(l, Host::cli)?;
    cli::stdin::add_to_linker::<_, WasiCli>(l, Host::cli)?;
    cli::terminal_input::add_to_linker::<_, WasiCli>(l, Host::cli)?;
    cli::terminal_output::add_to_linker::<_, WasiCli>(l, Host::cli)?;
    cli::terminal_stderr::add_to_linker::<_, WasiCli>(l, Host::cli)?;
    cli::terminal_stdin::add_to_linker::<_, WasiCli>(l, Host::cli)?;
    cli::terminal_stdout::add_to_linker::<_, WasiCli>(l, Host::cli)?;

    filesystem::preopens::add_to_linker::<_, Ours>(l, |host| host)?;
    filesystem::types::add_to_linker::<_, Ours>(l, |host| host)?;

    // Language runtimes import sockets whether or not a plugin uses them. The context allows none.
    sockets::ip_name_lookup::add_to_linker::<_, WasiSockets>(l, refused_sockets)?;
    sockets::tcp_create_socket::add_to_linker::<_, WasiSockets>(l, refused_sockets)?;
    sockets::udp_create_socket::add_to_linker::<_, WasiSockets>(l, refused_sockets)?;
    sockets::instance_network::add_to_linker::<_, WasiSockets>(l, Host::sockets)?;
    sockets::network::add_to_linker::<_, WasiSockets>(l, &Default::default(), Host::sockets)?;
    sockets::tcp::add_to_linker::<_, WasiSockets>(l, Host::sockets)?;
    sockets::udp::add_to_linker::<_, WasiSockets>(l, Host::sockets)?;

    wasmtime_wasi_http::p2::add_only_http_to_linker_async(l)
}

fn refused_sockets(host: &mut Host) -> WasiSocketsCtxView<'_> {
    host.call.confinement.record(Refusal::new(Kind::Net, "a raw socket", Cause::Forbidden));
    host.sockets()
}

impl WasiView for Host {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let build = || {
            let mut builder = WasiCtx::builder();
            builder.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false).max_random_size(MAX_RANDOM_BYTES);
            Box::new(builder.build())
        };
        WasiCtxView { ctx: self.wasi.get_or_insert_with(build), table: &mut self.table }
    }
}

impl cli::environment::Host for Host {
    fn get_environment(&mut self) -> Result<Vec<(String, String)>> {
        Ok(self.call.confinement.variables().map(|(name, value)| (name.into(), value.into())).collect())
    }

    fn get_arguments(&mut self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn initial_cwd(&mut self) -> Result<Option<String>> {
        let grant = &self.call.confinement.grant;
        Ok(grant.places.workspace.as_ref().unwrap_or(&grant.rights.package).to_str().map(Into::into))
    }
}

impl cli::stdout::Host for Host {
    fn get_stdout(&mut self) -> Result<Resource<DynOutputStream>> {
        Ok(self.table.push(self.log.stream(Stream::Out))?)
    }
}

impl cli::stderr::Host for Host {
    fn get_stderr(&mut self) -> Result<Resource<DynOutputStream>> {
        Ok(self.table.push(self.log.stream(Stream::Err))?)
    }
}
