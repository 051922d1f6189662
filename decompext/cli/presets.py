"""`presets`."""

from ..reporting.tables import plain_table


def presets() -> None:
    """List the architectures that --preset takes."""
    from ..pipeline.architecture.presets import DEFAULT_PRESET, PRESETS

    print(
        plain_table(
            [[name, p.summary + (" (the default)" if name == DEFAULT_PRESET else "")] for name, p in PRESETS.items()]
        )
    )
