"""Archives that speak DICOMweb (PS3.18), through dicomweb-client."""
