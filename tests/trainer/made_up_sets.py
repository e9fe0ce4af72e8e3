"""Small data sets in the published layouts. A bright patch is a mass or an effusion, so tiny networks learn them."""

import csv

from PIL import Image

from tests.imaging.builders import deepen, dicom, full_window, phantom, write

TINY = {"backbone": "test_efficientnet", "pretrained": False, "frozen_stages": 0, "width": 16, "batch_size": 16}
TINY |= {
    "input_size": 64,
    "chest_crop": False,
    "painted_share": 0,
    "normal_share": 0.5,
    "augmentation": {"flip": False},
}
NIH_COLUMNS = ("Image Index", "Finding Labels", "Patient ID", "Patient Age", "Patient Gender", "View Position")
CHEXPERT_COLUMNS = [
    "Path",
    "Sex",
    "Age",
    "Frontal/Lateral",
    "AP/PA",
    "No Finding",
    "Enlarged Cardiomediastinum",
    "Cardiomegaly",
    "Lung Opacity",
    "Lung Lesion",
    "Edema",
    "Consolidation",
    "Pneumonia",
    "Atelectasis",
    "Pneumothorax",
    "Pleural Effusion",
    "Pleural Other",
    "Fracture",
    "Support Devices",
]
VINDR_COLUMNS = ("image_id", "class_name", "class_id", "rad_id", "x_min", "y_min", "x_max", "y_max")


def film(number, lung, heart=False):
    pixels = phantom(128, 128, number)
    pixels[40:70, 22:52] = 255 if lung else pixels[40:70, 22:52]
    pixels[80:110:2, 60:110] = 0 if heart else pixels[80:110:2, 60:110]
    return pixels


def save_picture(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def save_table(path, *rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as table:
        csv.writer(table).writerows(rows)
    return path


def make_nih(folder):
    """Odd films have a mass and every fourth a large heart. 64 train, 32 validate and 16 test."""
    names, rows = [f"{number:08}_000.png" for number in range(112)], []
    for n, name in enumerate(names):
        labels = "Mass" if n % 2 else "No Finding" if n % 4 else "Cardiomegaly"
        rows.append([name, labels, n, n % 90, "FM"[n % 3 == 0], ("PA", "AP")[n % 5 == 0]])
        save_picture((folder / "images" / name).with_suffix(".jpg"), film(n, n % 2, n % 4 == 0))
    save_table(folder / "Data_Entry_2017_v2020.csv", NIH_COLUMNS, *rows)
    for split, members in {"train": names[:64], "val": names[64:96], "test": names[96:]}.items():
        (folder / f"{split}_list.txt").write_text("\n".join(members))
    boxes = [f"{name},Mass,176,320,240,240" for name in names[1::4]]
    (folder / "BBox_List_2017.csv").write_text("\n".join(["Image Index,Finding Label,Bbox [x,y,w,h],,,", *boxes]))
    return folder


def make_chexpert(folder):
    """Patient n is normal, has an effusion, has an uncertain one, or has a large heart and a fracture, by n % 4."""
    kinds = [
        {"No Finding": "1.0", "Support Devices": "1.0"},
        {"Pleural Effusion": "1.0", "Edema": "0.0"},
        {"Pleural Effusion": "-1.0"},
        {"Cardiomegaly": "1.0", "Fracture": "1.0"},
    ]
    for part, numbers in {"train": range(40), "valid": range(40, 48)}.items():
        rows = []
        for n in numbers:
            for view in ("Frontal", "Lateral"):
                path = f"{part}/patient{n:05}/study1/view1_{view.lower()}.jpg"
                cells = [f"CheXpert-v1.0-small/{path}", "Female", 50 + n, view, "AP" * (view == "Frontal")]
                rows.append(cells + [kinds[n % 4].get(column, "") for column in CHEXPERT_COLUMNS[5:]])
            save_picture(folder / path.replace("lateral", "frontal"), film(n, n % 4 == 1, n % 4 == 3))
        save_table(folder / f"{part}.csv", CHEXPERT_COLUMNS, *rows)
    return folder


def make_vindr(folder):
    """On film n, n % 4 of the three radiologists mark a large aorta, each with two boxes."""
    rows = []
    for n in range(32):
        for reader in range(3):
            boxes = [[16 + reader, 32, 48, 48], [32, 40, 80, 64]] if reader < n % 4 else []
            rows += [[f"v{n}", "Aortic enlargement", 0, f"R{reader}", *box] for box in boxes]
            rows += [] if boxes else [[f"v{n}", "No finding", 14, f"R{reader}", "", "", "", ""]]
        write(folder / "train" / f"v{n}.dicom", dicom(deepen(film(n, False, n % 4 > 1), 12), 12, **full_window(12)))
    save_table(folder / "train.csv", VINDR_COLUMNS, *rows)
    return folder


def make_clinic(folder, count=90):
    """A hospital's table, in which one film in three has a mass and hardly any a large heart."""
    for n in range(count):
        save_picture(folder / f"{n}.png", film(200 + n, n % 3 == 0, n == 1))
    rows = ([f"{n}.png", f"p{n}", int(n % 3 == 0), int(n == 1)] for n in range(count))
    return save_table(folder / "labels.csv", ["path", "patient", "Mass", "Cardiomegaly"], *rows)
