"""DICOM: headers, codecs and the display pipeline. Imported only once a DICOM file turns up."""
