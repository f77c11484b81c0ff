"""Print the paths of the real CT, MR and ultrasound images that ship inside pydicom."""

import os

from pydicom import examples

for name in ("ct", "overlay", "ybr_color", "jpeg2k"):
    print(os.path.relpath(examples.get_path(name)))
