"""Small data sets in the published layouts. A bright patch is a mass or an effusion, so tiny networks learn them."""

import csv
import shutil

from PIL import Image

from tests.imaging.builders import deepen, dicom, full_window, phantom, write

TINY = {"backbone": "test_efficientnet", "pretrained": False, "frozen_stages": 0, "width": 16, "batch_size": 16}
TINY |= {"input_size": 64, "training_sizes": [64]}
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
    """Patient n is normal, has an effusion, has an uncertain one, or has a large heart and more, by n % 4."""
    kinds = [
        {"No Finding": "1.0", "Support Devices": "1.0"},
        {"Pleural Effusion": "1.0", "Edema": "0.0"},
        {"Pleural Effusion": "-1.0"},
        {"Cardiomegaly": "1.0", "Fracture": "1.0", "Lung Opacity": "1.0"},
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


def make_chexpert_batches(folder):
    """The same set as Stanford AIMI publishes it. Unpacking has put the last batch in a second folder of its name."""
    make_chexpert(folder)
    first = folder / "CheXpert-v1.0 batch 1 (validate & csv)"
    first.mkdir()
    shutil.copy(folder / "train.csv", folder / "train_cheXbert.csv")
    shutil.copy(folder / "train.csv", folder / "train_visualCheXbert.csv")
    for name in ("train.csv", "valid.csv", "valid"):
        (folder / name).move_into(first)
    for n, patient in enumerate(sorted((folder / "train").iterdir())):
        name = f"CheXpert-v1.0 batch {n // 15 + 2} (train {n // 15 + 1})"
        batch = folder / name / name if n >= 30 else folder / name
        batch.mkdir(parents=True, exist_ok=True)
        patient.move_into(batch)
    (folder / "train").rmdir()
    return folder


def make_vindr_physionet(folder):
    """Kaggle's training films, of which v4 also has pneumonia; and four test films, of which t1 and t2 are abnormal."""
    tables = make_vindr(folder) / "annotations"
    classes = ["Aortic enlargement", "Edema", "Lung Opacity", "Nodule/Mass", "Pneumonia"]
    rows = [
        [f"v{n}", f"R{reader}", int(reader < n % 4), 0, 0, 0, int(n == 4), 0, int(reader >= n % 4 and n != 4)]
        for n in range(32)
        for reader in range(3)
    ]
    save_table(
        tables / "image_labels_train.csv", ["image_id", "rad_id", *classes, "Other diseases", "No finding"], *rows
    )
    (folder / "train.csv").move(tables / "annotations_train.csv")
    rows = [[f"t{n}", 0, int(n == 1), int(n == 1), 0, 0, int(n == 2), int(n in (0, 3))] for n in range(4)]
    save_table(tables / "image_labels_test.csv", ["image_id", *classes, "Other disease", "No finding"], *rows)
    boxes = [["t0", "No finding", "", "", "", ""], ["t1", "Edema", 32, 32, 64, 96]]
    save_table(tables / "annotations_test.csv", ["image_id", "class_name", *VINDR_COLUMNS[4:]], *boxes)
    for n in range(4):
        write(folder / "test" / f"t{n}.dicom", dicom(film(n, n == 1)))
    return folder


def make_rsna(folder):
    """By n % 3, film n is normal, has two opacities, or is otherwise abnormal. Both tables have a row for each box."""
    names, classes, boxes = ["Normal", "Lung Opacity", "No Lung Opacity / Not Normal"], [], []
    for n in range(12):
        for box in [[256.0, 128.0, 64.0, 512.0, 1], [600, 128, 64, 256, 1]] if n % 3 == 1 else [["", "", "", "", 0]]:
            classes.append([f"r-{n}", names[n % 3]])
            boxes.append([f"r-{n}", *box])
        header = {"PatientSex": "F", "PatientAge": "051Y" if n else None}
        write(folder / "stage_2_train_images" / f"r-{n}.dcm", dicom(film(n, n % 3 == 1), **header))
    save_table(folder / "stage_2_detailed_class_info.csv", ["patientId", "class"], *classes)
    save_table(folder / "stage_2_train_labels.csv", ["patientId", "x", "y", "width", "height", "Target"], *boxes)
    save_table(folder / "stage_2_sample_submission.csv", ["patientId", "PredictionString"])
    return folder
