"""How a header says that its pixels are arranged."""

from dataclasses import dataclass, replace

from pydicom import Dataset

from cxrviewer.imaging.dicom.attributes import code, integer

_MAX_PADDING_BYTES = 1024


@dataclass(frozen=True)
class Layout:
    """The Image Pixel module (PS3.3 C.7.6.3), with the usual values for what is left out."""

    rows: int
    columns: int
    channels: int
    allocated: int
    stored: int
    low_bit: int
    signed: bool
    planar: bool
    photometric: str

    @classmethod
    def of(cls, dataset: Dataset, length: int | None = None) -> Layout:
        """Where the attributes contradict each other, the `length` of the uncompressed pixel data may settle it."""
        stated = cls._stated(dataset, integer(dataset, "BitsAllocated") or 0)
        if length is None or stated.fits(length):
            return stated
        by_bits_stored = cls._stated(dataset, -(-(integer(dataset, "BitsStored") or 0) // 8) * 8)
        channels = 3 if stated.photometric.startswith(("RGB", "YBR")) else 1
        photometric = stated.photometric.removesuffix("_422")
        others = (replace(each, channels=channels, photometric=photometric) for each in (stated, by_bits_stored))
        return next((other for other in others if other.is_supported and other.fits(length)), stated)

    @classmethod
    def _stated(cls, dataset: Dataset, allocated: int) -> Layout:
        channels = integer(dataset, "SamplesPerPixel") or 1
        stored = integer(dataset, "BitsStored") or 0
        stored = stored if 0 < stored <= allocated else allocated
        low_bit = (integer(dataset, "HighBit") or 0) + 1 - stored
        return cls(
            rows=integer(dataset, "Rows") or 0,
            columns=integer(dataset, "Columns") or 0,
            channels=channels,
            allocated=allocated,
            stored=stored,
            low_bit=low_bit if 0 <= low_bit <= allocated - stored else 0,
            signed=integer(dataset, "PixelRepresentation") == 1,
            planar=integer(dataset, "PlanarConfiguration") == 1,
            photometric=code(dataset, "PhotometricInterpretation").replace("MONOCHROME ", "MONOCHROME"),
        )

    @property
    def is_supported(self) -> bool:
        return self.allocated in (1, 8, 16, 32, 64) and self.channels in (1, 3)

    @property
    def has_half_chroma(self) -> bool:
        return self.channels == 3 and self.photometric == "YBR_FULL_422"

    @property
    def byte_count(self) -> int:
        """The size of the uncompressed image."""
        return -(-self.rows * self.columns * (2 if self.has_half_chroma else self.channels) * self.allocated // 8)

    def fits(self, length: int) -> bool:
        """Whether this is the length of the uncompressed image, with no more padding than is usual."""
        return 0 <= length - self.byte_count <= min(_MAX_PADDING_BYTES, self.rows * self.allocated // 8 + 1)
