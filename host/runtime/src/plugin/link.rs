//! Checking a component against the contract, and granting its imports.

use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, HasSelf, Linker};

use super::host::Host;
use super::logging::printable;
use super::{ABI, PluginError, wasi, wit};

const PACKAGE: &str = "spantap:plugin/";

/// The component with its imports resolved, and the version of the contract that it was built for.
pub(super) fn link(component: &Component) -> Result<(wit::PluginPre<Host>, String), PluginError> {
    let (engine, shape) = (component.engine(), component.component_type());
    let misfit = |error: wasmtime::Error| PluginError::WrongContract(printable(&format!("{error:#}")));
    let mut versions =
        shape.exports(engine).filter_map(|(name, _)| name.strip_prefix(PACKAGE)?.strip_prefix("mapper@"));
    let version = versions.next().ok_or(PluginError::WrongContract("it does not export `mapper`".into()))?;
    // Before 1.0, a new minor version is another ABI.
    if version.rsplit_once('.').map(|(minor, _)| minor) != ABI.rsplit_once('.').map(|(minor, _)| minor) {
        return Err(PluginError::OtherAbi(printable(version)));
    }

    let mut linker = Linker::new(engine);
    wit::Plugin::add_to_linker::<_, HasSelf<_>>(&mut linker, |host| host).map_err(misfit)?;
    let mut refused = Vec::new();
    for (name, import) in shape.imports(engine).filter(|(name, _)| !name.starts_with(PACKAGE)) {
        match import.ty {
            ComponentItem::ComponentInstance(interface) if wasi::is_granted(name) => {
                wasi::define(&mut linker, name, &interface).map_err(misfit)?;
            }
            // Types give a plugin nothing to call.
            ComponentItem::Type(_) => {}
            ComponentItem::ComponentInstance(interface)
                if interface.exports(engine).all(|(_, it)| matches!(it.ty, ComponentItem::Type(_))) => {}
            _ => refused.push(name),
        }
    }
    if !refused.is_empty() {
        return Err(PluginError::UngrantedImports(printable(&refused.join(", "))));
    }
    let linked = linker.instantiate_pre(component).and_then(wit::PluginPre::new).map_err(misfit)?;
    Ok((linked, version.to_owned()))
}
