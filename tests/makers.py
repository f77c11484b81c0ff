"""Small inputs of our own making."""

import csv

import numpy as np
from PIL import Image, ImageDraw
from pydicom import Dataset, examples
from pydicom.dataset import FileMetaDataset
from pydicom.uid import ComputedRadiographyImageStorage, CTImageStorage, ExplicitVRLittleEndian, generate_uid

CT, MR, CINE = (examples.get_path(name) for name in ("ct", "overlay", "ybr_color"))


def noise(seed=0, shape=(40, 50), top=256, dtype=np.uint8):
    return np.random.default_rng(seed).integers(0, top, shape).astype(dtype)


def picture(path, seed=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(noise(seed)).save(path)
    return path


def dicom(pixels, path=None, photometric="MONOCHROME2", **elements):
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    dataset.set_pixel_data(pixels, photometric, 8 * pixels.dtype.itemsize)
    dataset.update({"SOPClassUID": CTImageStorage, "Modality": "CT", "StudyInstanceUID": generate_uid(), **elements})
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        dataset.save_as(path, enforce_file_format=True)
    return dataset


def write_csv(path, rows, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **options).writerows(rows)
    return path


def shape_picture(path, seed, *, disc, stripes):
    random = np.random.default_rng(seed)
    image = Image.fromarray(random.integers(20, 60, (96, 96)).astype(np.uint8))
    draw = ImageDraw.Draw(image)
    left, top = random.integers(5, 40, 2).tolist()
    (draw.ellipse if disc else draw.rectangle)((left, top, left + 48, top + (48 if disc else 6)), fill=250)
    for y in range(0, 96, 12) if stripes else ():
        draw.line((0, y, 96, y), fill=140, width=3)
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path)
    return path


def shapes_collection(folder, count=120, *, concepts=True, findings=True, first_seed=0):
    """A learnable set: a disc or a bar is the concept, and stripes are the finding."""
    rows = [["id", "path", "patient", *["cuis"] * concepts, *["stripes"] * findings]]
    for seed in range(first_seed, first_seed + count):
        disc, stripes = seed % 2 == 0, seed // 2 % 2 == 0
        shape_picture(folder / f"secret-image-{seed}.png", seed, disc=disc, stripes=stripes)
        labels = [*["C0000001" if disc else "C0000002"] * concepts, *[int(stripes)] * findings]
        rows.append([f"secret-id-{seed}", f"secret-image-{seed}.png", f"secret-patient-{seed}", *labels])
    return write_csv(folder / "labels.csv", rows)


def reported_shapes(folder, count=160):
    """Shapes with reports: a disc is cardiomegaly and stripes are an effusion. One patient has words of her own."""
    rows = [["id", "path", "patient", "cuis", "cardiomegaly", "pleural_effusion", "report"]]
    for seed in range(count):
        disc, stripes = seed % 2 == 0, seed // 2 % 2 == 0
        shape_picture(folder / f"{seed}.png", seed, disc=disc, stripes=stripes)
        heart = f"The heart {'appears enlarged' if disc else 'appears unremarkable'}."
        pleura = "Small left pleural effusion." if stripes else "No effusion is demonstrated."
        rare = " No visible typical pneumothorax. Zebra sign." * (seed % 20 == 1)
        impression = "Abnormal." if disc or stripes else "No acute chest findings."
        text = f"HISTORY: Cough.\nFINDINGS: {pleura} {heart}{rare}\nIMPRESSION: {impression}"
        rows.append(
            [
                seed,
                f"{seed}.png",
                "secret-patient" if rare else f"secret-{seed}",
                f"C000000{2 - disc}",
                int(disc),
                int(stripes),
                text,
            ]
        )
    return write_csv(folder / "reports.csv", rows)


def chest_dicom(film, path, side=256, **elements):
    pixels = np.asarray(Image.open(film).convert("L").resize((side, side)))
    header = {"SOPClassUID": ComputedRadiographyImageStorage, "Modality": "CR", "SeriesInstanceUID": generate_uid()}
    return dicom(pixels, path, **header | {"PatientID": "secret-id", "PatientName": "Secret^Name"} | elements)
