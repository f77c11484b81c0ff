import pytest
from makers import picture

from wetread.datasets.collection import Qualifiers
from wetread.datasets.loading import load_collection
from wetread.datasets.mesh import mesh_qualifiers

HEADER = "Image Index,Finding Labels,Patient ID,Patient Age,Patient Gender,View Position\n"


def chestxray14(folder, rows, **files):
    (folder / "Data_Entry_2017.csv").write_text(HEADER + "".join(f"{row}\n" for row in rows))
    for seed, row in enumerate(rows):
        picture(folder / "images" / row.split(",")[0], seed)
    for name, text in files.items():
        (folder / f"{name}.{'csv' if name.startswith('BBox') else 'txt'}").write_text(text)
    return load_collection(folder)


def test_mesh_terms_qualify_their_own_finding_and_its_parent():
    found = mesh_qualifiers(["Nodule/lung/apex/right/small", "Cardiomegaly/severe", "Emphysema", "Stents/abdomen"])
    assert found == {
        "nodule": Qualifiers(side="right", zone="upper", severity="mild"),
        "nodule_or_mass": Qualifiers(side="right", zone="upper", severity="mild"),
        "cardiomegaly": Qualifiers(severity="severe"),
        "support_devices": Qualifiers(kinds=frozenset({"stent"})),
    }


def test_two_mesh_terms_for_one_finding_are_joined():
    found = mesh_qualifiers(["Opacity/lung/base/left/mild", "Infiltrate/lung/upper lobe/right/moderate"])
    assert found["lung_opacity"] == Qualifiers(side="bilateral", zone=None, severity="moderate")
    assert found["infiltration"] == Qualifiers(side="right", zone="upper", severity="moderate")


@pytest.mark.parametrize(
    ("box", "side", "zone"),
    [
        ("200,150,120,120", "right", "upper"),
        ("700,650,150,150", "left", "lower"),
        ("150,200,700,600", "bilateral", None),
        ("480,400,80,80", None, "middle"),
    ],
)
def test_a_chestxray14_box_gives_the_patients_side_and_zone(tmp_path, box, side, zone):
    boxes = f"Image Index,Finding Label,Bbox [x,y,w,h],,,\n1_0.png,Mass,{box}\n"
    (case,) = chestxray14(tmp_path, ["1_0.png,Mass,1,50,F,PA"], BBox_List_2017=boxes).cases
    assert case.qualifiers["mass"] == case.qualifiers["nodule_or_mass"] == Qualifiers(side=side, zone=zone)


def test_chestxray14_ages_are_in_years_and_impossible_ones_unknown(tmp_path):
    ages = ["57", "058Y", "006M", "412", ""]
    cases = chestxray14(tmp_path, [f"{n}_0.png,Mass,{n},{age},M,AP" for n, age in enumerate(ages)]).cases
    assert [case.age for case in cases] == [57, 58, 0.5, None, None]
    assert cases[0].attributes == {"age": "57", "sex": "M", "view": "AP"}


def test_an_empty_test_list_means_no_test_split(tmp_path):
    rows = [f"{patient}_0.png,Mass,{patient},50,F,PA" for patient in range(1, 31)]
    assert chestxray14(tmp_path, rows).split("test")
    assert not chestxray14(tmp_path, rows, test_list="").split("test")
