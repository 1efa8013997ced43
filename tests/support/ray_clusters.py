"""Keeps Ray to the addresses that a test gives it."""

from pathlib import Path


def isolate_ray(home):
    """The environment for Ray's processes."""
    # Without this file, Ray asks the clouds' metadata addresses where it runs, even with its usage reports off.
    Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    return {
        "HOME": str(home),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # or Ray seeks the machine's address by a route to the internet
        "RAY_enable_worker_prestart": "0",
        "RAY_memory_monitor_refresh_ms": "0",  # or Ray kills actors when other tests fill the memory
        "RAY_worker_niceness": "0",  # or actors starve on a loaded machine
    }
