"""Fit the person detector's heads: python -m detector_training --output-directory DIRECTORY

Writes detector_heads.npz, which the package ships, and one file for each validation fold.
"""

import argparse
import json
import os
from pathlib import Path

from actrec_ros.segmentation.detector.backbone import Backbone
from actrec_ros.segmentation.detector.heads import BUILTIN_PATH, save_heads
from actrec_ros.segmentation.detector.weights import get_weights_directory, prepare_weights
from detector_training import sources
from detector_training.batches import generate_batches
from detector_training.examples import load_clips, load_stills
from detector_training.fitting import fit_heads, predict_floors
from detector_training.rendering import BASIC_SEEDS, HARD_SEEDS, UNSTAGED_SEEDS, render_examples

_FLOOR_BATCH_COUNT, _FLOOR_EPOCH_COUNT = 150, 4
_PASTED_BATCH_COUNTS, _HARD_BATCH_COUNT, _EPOCH_COUNT = (220, 220, 110), 90, 4


def write_labels(data_directory: Path, path: Path) -> None:
    from detector_training.labeling import label_clip
    from detector_training.teachers import Teachers

    teachers = Teachers()
    clips = sources.list_clips(data_directory)
    records = [record for clip in clips for record in label_clip(data_directory, teachers, clip)]
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output-directory", type=Path, required=True)
    parser.add_argument("--labels", type=Path, help="labels.jsonl of an earlier run, to reuse")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    data_directory, seed = Path(os.environ["ACTREC_DATA"]), args.seed
    backbone = Backbone(prepare_weights(get_weights_directory()))
    args.output_directory.mkdir(parents=True, exist_ok=True)
    labels_path = args.labels or args.output_directory / "labels.jsonl"
    if not args.labels:
        write_labels(data_directory, labels_path)

    # A first fit, without the clips, finds the floors on which the second pastes people.
    stills, clips = load_stills(data_directory), load_clips(data_directory, labels_path)
    examples = stills + render_examples(BASIC_SEEDS)
    batches = list(generate_batches(examples, backbone, _FLOOR_BATCH_COUNT, False, seed))
    predict_floors(fit_heads(batches, _FLOOR_EPOCH_COUNT, seed), backbone, stills + clips)
    examples += render_examples(UNSTAGED_SEEDS) + clips
    for index, batch_count in enumerate(_PASTED_BATCH_COUNTS, 1):
        batches += generate_batches(examples, backbone, batch_count, True, seed + index)
    batches += generate_batches(
        render_examples(HARD_SEEDS), backbone, _HARD_BATCH_COUNT, False, seed
    )

    for name, excluded_rooms in {BUILTIN_PATH.stem: (), **sources.HELD_OUT_ROOMS}.items():
        state = fit_heads(batches, _EPOCH_COUNT, seed, excluded_rooms).state_dict()
        save_heads(args.output_directory / f"{name}.npz", {k: v.numpy() for k, v in state.items()})


if __name__ == "__main__":
    main()
