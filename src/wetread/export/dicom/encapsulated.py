"""A reading's PDF page as an Encapsulated PDF object. Needs the `pdf` extra too."""

from collections.abc import Sequence

from highdicom import SOPClass
from pydicom import Dataset
from pydicom.uid import EncapsulatedPDFStorage, ExplicitVRLittleEndian

from wetread.domain import Reading
from wetread.export.codes import REPORT, RESEARCH_NOTE
from wetread.export.dicom.common import Instance, common_arguments, finished
from wetread.export.origin import Origin, dataset_of
from wetread.export.pdf import pdf_of
from wetread.export.pictures import Locate
from wetread.vocabulary import Vocabulary


def encapsulated_pdf(
    reading: Reading, origin: Origin, locate: Locate, vocabulary: Vocabulary, earlier: Sequence[Instance]
) -> Dataset:
    content, header = pdf_of([reading], locate, vocabulary), origin.header
    dataset: Dataset = SOPClass(
        study_instance_uid=header.StudyInstanceUID,
        sop_class_uid=EncapsulatedPDFStorage,
        modality="DOC",
        transfer_syntax_uid=ExplicitVRLittleEndian,
        **common_arguments("pdf", origin, earlier)[0],
    )
    dataset.copy_patient_and_study_information(header)
    title = dataset_of(CodeValue=REPORT.value, CodingSchemeDesignator=REPORT.scheme, CodeMeaning=REPORT.meaning)
    sources = [
        dataset_of(ReferencedSOPClassUID=image.SOPClassUID, ReferencedSOPInstanceUID=image.SOPInstanceUID)
        for image in origin.distinct
    ]
    document = dataset_of(
        ConversionType="WSD",
        ContentDate="",
        ContentTime="",
        AcquisitionDateTime="",
        BurnedInAnnotation="YES",
        DocumentTitle=RESEARCH_NOTE,
        ConceptNameCodeSequence=[title],
        VerificationFlag="UNVERIFIED",
        SourceInstanceSequence=sources,
        MIMETypeOfEncapsulatedDocument="application/pdf",
        EncapsulatedDocument=content + bytes(len(content) % 2),
        EncapsulatedDocumentLength=len(content),
    )
    dataset.update(document)
    return finished(dataset, origin)
