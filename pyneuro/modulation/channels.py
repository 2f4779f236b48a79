"""The ranges from which a frame's signal and channel are drawn."""

import math
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

Range: TypeAlias = tuple[float, float]

_LIMITS = {
    "samples_per_symbol": (2, 10_000),
    "roll_off": (0.01, 1),
    "fsk_index": (0.1, 100),
    "gmsk_bt": (0.1, 10),
    "carrier": (-0.5, 0.5),
    "echo_db": (-math.inf, 20),
    "echo_delay": (0, 8),
    "snr_db": (-100, math.inf),
}


@dataclass(frozen=True)
class Channel:
    """Each frame draws each setting uniformly from its (low, high). A number fixes a setting."""

    samples_per_symbol: Any = (4, 12)
    roll_off: Any = (0.2, 0.5)
    fsk_index: Any = (0.5, 1)  # the spacing of the tones, over the symbol rate
    gmsk_bt: Any = (0.3, 0.5)
    carrier: Any = (-0.01, 0.01)  # cycles a sample
    echo_db: Any = -15  # the power of two echoes together, beside the direct path's
    echo_delay: Any = (0, 0.5)  # symbols
    snr_db: Any = (10, 20)  # over the whole sampled band
    like_recordings: bool = False  # adds the habits of real transmitters: see habits.py

    def __post_init__(self) -> None:
        for name, (least, most) in _LIMITS.items():
            given = getattr(self, name)
            try:
                low, high = map(float, np.broadcast_to(given, 2))
            except (TypeError, ValueError):
                low = high = math.nan
            if not (least <= low <= high <= most and (low == high or math.isfinite(high - low))):
                raise ValueError(
                    f"{name} must be a number or a finite (low, high), from {least:g} to "
                    f"{most:g}. Got {given!r}."
                )
            object.__setattr__(self, name, (low, high))


CHANNELS = {
    "standard": Channel(),
    "noisy": Channel(snr_db=(-10, 20)),
    "echoes": Channel(echo_db=-6, echo_delay=(0, 1.5)),
    "recorded": Channel(
        samples_per_symbol=(3.5, 16),
        roll_off=(0.15, 1),
        fsk_index=(0.4, 16),
        gmsk_bt=(0.25, 0.55),
        carrier=(-0.02, 0.02),
        echo_db=(-40, -12),
        snr_db=(5, 40),
        like_recordings=True,
    ),
}


def find_channel(channel: Channel | str, snr_db: float | Range | None = None) -> Channel:
    if not isinstance(channel, Channel):
        if str(channel).lower() not in CHANNELS:
            raise ValueError(f"There is no channel {channel!r}. Choose from {', '.join(CHANNELS)}.")
        channel = CHANNELS[channel.lower()]
    return channel if snr_db is None else replace(channel, snr_db=snr_db)
