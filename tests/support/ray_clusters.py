"""Keeps Ray to the addresses that a test gives it."""

from pathlib import Path


def isolate_ray(home):
    """The environment for Ray's processes."""
    # Without this file, Ray asks the clouds' metadata addresses where it runs, even with its usage reports off.
    Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    return {"HOME": str(home), "RAY_USAGE_STATS_ENABLED": "0", "RAY_enable_worker_prestart": "0"}
