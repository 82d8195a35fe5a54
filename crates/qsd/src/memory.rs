//! How much memory this process can still allocate.

use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};

/// Returns the least of the bytes free on this machine, in this process's control group, and under
/// `ulimit -v`. A limit that cannot be read does not apply.
pub(crate) fn get_available_bytes() -> u64 {
    let Ok(mut system) = System::new() else {
        return get_address_space_bytes();
    };
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let machine_bytes = Some(system.available_memory()).filter(|&bytes| bytes > 0);
    let group_bytes = get_control_group_bytes(&mut system);
    [machine_bytes, group_bytes].into_iter().flatten().fold(get_address_space_bytes(), u64::min)
}

/// Returns the bytes left under the tightest limit of this process's control group and its
/// ancestors.
fn get_control_group_bytes(system: &mut System) -> Option<u64> {
    let pid = sysinfo::get_current_pid().ok()?;
    let refresh_kind = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, refresh_kind);
    let limits = system.process(pid)?.cgroup_limits()?;
    // The group's page cache can be reclaimed, so only its anonymous memory counts as used.
    Some(limits.total_memory.saturating_sub(limits.rss))
}

#[cfg(unix)]
fn get_address_space_bytes() -> u64 {
    // Stacks, the allocator's arenas and the model itself take a fraction that is hard to measure.
    let limit = rustix::process::getrlimit(rustix::process::Resource::As).current;
    limit.map_or(u64::MAX, |bytes| bytes / 2)
}

#[cfg(not(unix))]
fn get_address_space_bytes() -> u64 {
    u64::MAX
}
