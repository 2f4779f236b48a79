"""Finding the bursts of a recording."""

from itertools import pairwise
from statistics import median
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from pyneuro._base.types import Array
from pyneuro.modulation.spectrum import energy, is_steady, occupied_band

Span = tuple[int, int]  # start and stop

_BLOCKS = 8  # in a window over which the power is averaged
_QUIET = 0.03  # the share of the windows that is taken to be silent
_GAP = 14  # a pause within a packet, times the width of the middle 72% of its spectrum
_PULSE_WIDTH = 0.87  # that width for a rectangle, times its length
_LOOK_BACK = 6
_LONGEST_LOOK = 2**14  # samples from which a stretch's bandwidth is judged


def without_offset(x: Array) -> Array:
    """The recording with a peak near 1, less the receiver's constant offset.

    The mean will not do for the offset: on-off keying at the centre has a mean of its own.
    """
    x = x / np.float32(max(abs(x.real).max(), abs(x.imag).max(), 1e-37))
    blocks = x[: len(x) // 32 * 32].reshape(-1, 32)
    if not len(blocks):
        return x
    offset = np.complex64(0)
    for _ in range(2):  # the second pass judges the quiet with the first one's offset removed
        levels = energy(blocks - offset).mean(1)
        quiet = blocks[levels <= np.quantile(levels, 0.1)]
        offset = quiet.mean(dtype=np.complex128).astype(np.complex64)
    rest = x - offset
    # A slow signal that never stops dwells near one point too, but far out and never for long.
    is_small = abs(offset) ** 2 < energy(blocks).mean(1).max() / 4
    levels = energy(blocks - offset).mean(1)
    rests = _runs(levels <= 3 * np.quantile(levels, 0.1))
    is_lasting = max(stop - start for start, stop in rests) > len(levels) / 8
    if (is_small or is_lasting) and _has_silence(rest, 8):
        return np.asarray(rest)
    # With no silence, a line at 0 is the signal's own carrier only if it lies amid the signal.
    rest = x - x.mean(dtype=np.complex128).astype(np.complex64)
    band = occupied_band(rest[: 2**18], 0.1)
    return x if band is None or abs(band.centre) < 0.2 * band.width else np.asarray(rest)


def find_bursts(x: Array, block: int = 8) -> list[Span]:
    """The stretches that stand out of the noise, with the pulses of each packet joined.

    A recording without silences is one burst. A longer `block` finds weaker bursts, less sharply.
    """
    if len(x) < 2 * _BLOCKS * block or not _has_silence(x, block):
        return [(0, len(x))]
    blocks, windows = _powers(x, block)
    floor = _floor(windows)
    spread = (block * _BLOCKS) ** -0.5  # of a window of white noise
    spans = []
    for start, stop in _runs(windows > floor * (1 + 7 * spread)):
        if (part := windows[start:stop]).max() > floor * (1 + 14 * spread):
            # A transmitter may leak before it sends, and the average blurs the edges.
            level = floor + (np.quantile(part, 0.95) - floor) / 16
            for first, last in _runs(part > level):
                loud = np.flatnonzero(blocks[start + first : start + last] > level)
                if len(loud):
                    at = start + first
                    spans.append((int(at + loud[0]) * block, int(at + loud[-1] + 1) * block))
    return _packets(x, spans) or [(0, len(x))]


def _powers(x: Array, block: int) -> tuple[Array, Array]:
    blocks = energy(x[: len(x) // block * block]).reshape(-1, block).mean(1, dtype=np.float64)
    return blocks, ndimage.uniform_filter1d(blocks, _BLOCKS)


def _floor(windows: Array) -> float:
    """The power of the silences. Exact zeros are a recorder's padding, if there is other quiet."""
    least = 1e-7 * windows.max()
    floor = np.quantile(windows, _QUIET)
    if floor <= least and (live := windows[windows > least]).size:
        floor = np.quantile(live, 2 * _QUIET)
        floor = floor if floor < np.quantile(live, 0.99) / 100 else least
    return float(floor)


def _has_silence(x: Array, block: int) -> bool:
    """Whether the quiet stretches are noise, and not the troughs of a signal that never stops."""
    windows = _powers(x, block)[1]
    floor = _floor(windows)
    if windows.max() > 30 * floor:
        return True
    pieces = x[: len(x) // 64 * 64].reshape(-1, 64)[:: len(x) // 2**18 + 1]
    if not len(pieces):
        return False
    levels = energy(pieces).mean(1)
    quiet = pieces[levels <= np.quantile(levels, 2 * _QUIET)] * np.hanning(64).astype(np.float32)
    density = energy(fft.fft(quiet)).mean(0)
    return bool(density.mean() < 2 * np.median(density))  # white, more or less


def _runs(mask: Array) -> list[Span]:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _packets(x: Array, spans: list[Span]) -> list[Span]:
    """Join spans whose gap is a few of their symbols long.

    A bare pulse's bandwidth is about 1 / its length, so the pulses of on-off keying join. A packet
    with many symbols of its own has a far wider band, and stays apart from the next.
    """
    pieces = [_measured(x, *span) for span in spans]
    pieces = [_among_pulses(pieces, index) for index in range(len(pieces))]
    # A blip of noise beside a strong packet is no part of it.
    kept = []
    for packet in _joined(pieces):
        least = np.quantile([p.level for p in packet], 0.9, method="higher") / 100
        kept += [piece for piece in packet if piece.level > least]
    return [(packet[0].start, packet[-1].stop) for packet in _joined(kept)]


class _Piece(NamedTuple):
    start: int
    stop: int
    width: float
    level: float
    is_pulse: bool


def _measured(x: Array, start: int, stop: int) -> _Piece:
    part = x[start : min(stop, start + _LONGEST_LOOK)]
    band = occupied_band(part, 0.14, limit_line=True)
    is_pulse = band is None or (
        band.line_share > 0.3 and band.lines_share > 0.92 and is_steady(part)
    )
    width = band.width if band and not is_pulse else _PULSE_WIDTH / (stop - start)
    return _Piece(start, stop, width, float(energy(part).mean()), is_pulse)


def _among_pulses(pieces: list[_Piece], index: int) -> _Piece:
    """In a train of pulses the usual one sets the pace, even for one that is long or disturbed."""
    piece = pieces[index]
    lengths = [
        other.stop - other.start
        for other in pieces[max(index - _LOOK_BACK, 0) : index + _LOOK_BACK + 1]
        if other.is_pulse and piece.level / 4 < other.level < piece.level * 4
    ]
    if len(lengths) < 3 or (not piece.is_pulse and piece.stop - piece.start > 4 * median(lengths)):
        return piece
    return piece._replace(width=_PULSE_WIDTH / median(lengths))


def _joined(pieces: list[_Piece]) -> list[list[_Piece]]:
    firsts: list[int] = []  # of each packet
    for index, piece in enumerate(pieces):
        firsts.append(index)
        for earlier in range(max(index - _LOOK_BACK, 0), index):  # past any splinters between
            if (piece.start - pieces[earlier].stop) * max(
                pieces[earlier].width, piece.width
            ) < _GAP:
                while firsts[-1] > earlier:
                    firsts.pop()
                break
    return [pieces[first:last] for first, last in pairwise([*firsts, len(pieces)])]
