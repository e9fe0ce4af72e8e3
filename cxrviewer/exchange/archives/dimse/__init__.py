"""Archives that speak classic DICOM networking (PS3.7), through pynetdicom."""
