"""Fits Khiops on FOLDER/train.parquet, and saves its probabilities for FOLDER/test.parquet in sorted class order."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from khiops.sklearn import KhiopsClassifier


def main(folder: Path) -> None:
    train, test = (pd.read_parquet(folder / f"{name}.parquet") for name in ("train", "test"))
    model = KhiopsClassifier().fit(train.drop(columns="label"), train["label"])
    np.save(
        folder / "probabilities.npy", model.predict_proba(test.drop(columns="label"))[:, np.argsort(model.classes_)]
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
