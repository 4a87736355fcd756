//! What was measured, with what and where. Every form of a report opens with this.

use itertools::Itertools;
use pgoc_contract::Backend;
use pgolab_model::Manifest;

use crate::format::plural;

pub(crate) fn describe_toolchains(manifest: &Manifest) -> String {
    let Manifest { toolchains, tools, experiment, .. } = manifest;
    let each = toolchains.iter().map(|(name, it)| match toolchains.len() {
        1 => it.release(),
        _ => format!("{name} is {}", it.release()),
    });
    let is_pgoc = toolchains.keys().any(|name| experiment.toolchains[name].backend == Backend::Native);
    let caveat = if is_pgoc { " pgoc's figures are not those of RyuJIT or NativeAOT." } else { "" };
    format!("{}, with the SDK's .NET {}.{caveat}", each.format("; "), tools.dotnet_runtime)
}

pub(crate) fn describe_host(manifest: &Manifest) -> String {
    let day = manifest.started.split('T').next().unwrap_or_default();
    let hosts = manifest.origins.iter().map(|origin| &origin.host).chain([&manifest.host]);
    let processors = hosts.map(|host| host.cpu.as_deref().unwrap_or("an unknown processor")).unique().join(" and ");
    match manifest.origins.len() {
        0 | 1 => format!("{processors}, {}, from {day}", plural(manifest.host.cores, "core")),
        shards => format!("{processors}, in {shards} shards, from {day}"),
    }
}
