"""What people run today, as whole processes for speed.py to time: `python peers.py NAME ARGUMENTS...`"""

import csv
import sys
from pathlib import Path


def densenet(source):
    """Plain PyTorch DenseNet-121, channels last, in batches of 8. Its weights do not change its speed."""
    import torch
    from PIL import Image
    from torchvision import models, transforms

    model = models.densenet121().eval().to(memory_format=torch.channels_last)
    steps = [transforms.Resize((224, 224)), transforms.ToTensor(), transforms.Normalize([0.5] * 3, [0.25] * 3)]
    transform = transforms.Compose(steps)
    paths = sorted(Path(source).iterdir()) if Path(source).is_dir() else [source]
    with torch.inference_mode():
        for start in range(0, len(paths), 8):
            batch = torch.stack([transform(Image.open(path).convert("RGB")) for path in paths[start : start + 8]])
            print(model(batch.contiguous(memory_format=torch.channels_last)).argmax(dim=1).tolist())


def rows(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))[1:]


def pycocoevalcap(references, predictions):
    """Without its Java tokenizer, as the r2gen protocol runs it."""
    from pycocoevalcap.bleu.bleu import Bleu
    from pycocoevalcap.cider.cider import Cider
    from pycocoevalcap.rouge.rouge import Rouge

    runs = [
        {name: [text.lower().replace(".", " .")] for name, text in rows(path)} for path in (references, predictions)
    ]
    print([scorer.compute_score(*runs)[0] for scorer in (Bleu(), Rouge(), Cider())])


def scikit_learn(references, predictions):
    """One sparse call: far quicker than the official script, which makes a call per image."""
    from sklearn.metrics import f1_score
    from sklearn.preprocessing import MultiLabelBinarizer

    truth, found = ([cuis.split(";") for _, cuis in rows(path)] for path in (references, predictions))
    binariser = MultiLabelBinarizer(sparse_output=True).fit(truth + found)
    print(f1_score(binariser.transform(truth), binariser.transform(found), average="samples"))


if __name__ == "__main__":
    {"densenet": densenet, "pycocoevalcap": pycocoevalcap, "scikit_learn": scikit_learn}[sys.argv[1]](*sys.argv[2:])
