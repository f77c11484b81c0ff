"""What a caption names beyond modality and region: the kind of study, organ, sequence, contrast and hardware."""

from wetread.model.descriptors.catalogue import Descriptor, descriptors, named_in

__all__ = ["Descriptor", "descriptors", "named_in"]
