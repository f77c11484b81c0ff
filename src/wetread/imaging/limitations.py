"""Why a study cannot rule a finding out, as far as its files tell. Each is a clause of the technique note."""

FOR_PROCESSING = "an image is raw detector data (FOR PROCESSING), not meant for viewing"
DECUBITUS = "an image is a decubitus view"
QUALITY_CONTROL = "an image is marked as a quality-control image"
PART_MAY_BE_MISSING = "part of the study may be missing, as other files with its UID differ in the patient's details"
