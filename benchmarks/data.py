"""The location of the public data sets."""

import os
from pathlib import Path


def get_data_directory() -> Path:
    if not os.environ.get("ACTREC_DATA"):
        raise SystemExit("set ACTREC_DATA to the directory of the public data sets")
    return Path(os.environ["ACTREC_DATA"])
