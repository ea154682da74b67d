"""Writes iris.csv and diabetes.csv from the copies that come with scikit-learn. Nothing is downloaded."""

from pathlib import Path

from sklearn.datasets import load_diabetes, load_iris


def write(folder: Path) -> None:
    iris = load_iris(as_frame=True)
    flowers = iris.data.rename(columns=lambda name: name.removesuffix(" (cm)").replace(" ", "_"))
    flowers["species"] = iris.target_names[iris.target]
    patients = load_diabetes(as_frame=True, scaled=False).frame.rename(columns={"target": "progression"})
    for name, frame in {"iris": flowers, "diabetes": patients}.items():
        frame.to_csv(folder / f"{name}.csv", index=False, float_format="%g", lineterminator="\n")


if __name__ == "__main__":
    write(Path(__file__).parent)
