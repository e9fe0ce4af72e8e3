"""A film's 16-bit codes in less memory, without loss: about half for a film of 12 bits."""

from collections.abc import Iterator
from compression import zstd

import numpy as np
from numpy.typing import NDArray

_BAND_ROWS = 64


class PackedCodes:
    """The low bytes are mostly noise, and stay as they are. The high bytes are compressed. Any thread may use it."""

    dtype = np.dtype(np.uint16)

    def __init__(self, codes: NDArray[np.uint16]) -> None:
        self.shape: tuple[int, ...] = codes.shape
        bands = (codes[top : top + _BAND_ROWS] for top in range(0, len(codes), _BAND_ROWS))
        high = [zstd.compress((band >> 8).astype(np.uint8).data, level=1) for band in bands]
        self._held: tuple[NDArray[np.uint8], list[bytes]] | NDArray[np.uint16] = codes.astype(np.uint8), high

    def bands(self) -> Iterator[tuple[slice, NDArray[np.uint16]]]:
        """The codes, some rows at a time, which leaves them packed."""
        if not isinstance(held := self._held, tuple):
            yield slice(None), held
            return
        low, high = held
        for number, compressed in enumerate(high):
            rows = slice(number * _BAND_ROWS, (number + 1) * _BAND_ROWS)
            band = np.frombuffer(zstd.decompress(compressed), np.uint8).reshape(-1, self.shape[1]).astype(np.uint16)
            band <<= 8
            band |= low[rows]
            yield rows, band

    def unpack(self) -> NDArray[np.uint16]:
        """All the codes, which stay unpacked from then on."""
        if not isinstance(held := self._held, tuple):
            return held
        codes = np.empty(self.shape, np.uint16)
        for rows, band in self.bands():
            codes[rows] = band
        codes.flags.writeable = False
        self._held = codes
        return codes
