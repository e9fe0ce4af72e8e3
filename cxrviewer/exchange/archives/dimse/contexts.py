"""The SOP classes and transfer syntaxes that are negotiated. docs/conformance.md lists them, and a test compares."""

from pydicom import uid
from pynetdicom import sop_class

VERIFICATION: str = sop_class.Verification  # type: ignore[attr-defined]
FIND: str = sop_class.StudyRootQueryRetrieveInformationModelFind  # type: ignore[attr-defined]
GET: str = sop_class.StudyRootQueryRetrieveInformationModelGet  # type: ignore[attr-defined]
MOVE: str = sop_class.StudyRootQueryRetrieveInformationModelMove  # type: ignore[attr-defined]

PLAIN_SYNTAXES: list[str] = [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]
UNCOMPRESSED_SYNTAXES = [*PLAIN_SYNTAXES, uid.ExplicitVRBigEndian]
# Lossy ones come last, so that an archive that can convert is never asked for one.
COMPRESSED_SYNTAXES: list[str] = [
    uid.JPEGLosslessSV1,
    uid.JPEGLossless,
    uid.JPEGLSLossless,
    uid.JPEG2000Lossless,
    uid.HTJ2KLossless,
    uid.HTJ2KLosslessRPCL,
    uid.RLELossless,
    uid.DeflatedExplicitVRLittleEndian,
    uid.JPEGLSNearLossless,
    uid.JPEG2000,
    uid.HTJ2K,
    uid.JPEGExtended12Bit,
    uid.JPEGBaseline8Bit,
]
SYNTAXES = [*UNCOMPRESSED_SYNTAXES, *COMPRESSED_SYNTAXES]
"""Those that `imaging` decodes."""

# A C-GET must name beforehand all that it will take, in at most 128 contexts.
FILM_CLASSES = (
    uid.ComputedRadiographyImageStorage,
    uid.DigitalXRayImageStorageForPresentation,
    uid.DigitalXRayImageStorageForProcessing,
    uid.SecondaryCaptureImageStorage,
    uid.XRayRadiofluoroscopicImageStorage,
)
DOCUMENT_CLASSES = (
    uid.BasicTextSRStorage,
    uid.EnhancedSRStorage,
    uid.ComprehensiveSRStorage,
    uid.Comprehensive3DSRStorage,
    uid.ChestCADSRStorage,
    uid.XRayRadiationDoseSRStorage,
    uid.KeyObjectSelectionDocumentStorage,
    uid.GrayscaleSoftcopyPresentationStateStorage,
    uid.EncapsulatedPDFStorage,
)
