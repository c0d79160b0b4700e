"""Fitting a calibrated model to examples."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from actrec_ros import __version__
from actrec_ros.classification.base import Classifier
from actrec_ros.classification.model import Model
from actrec_ros.data import Sensor
from actrec_ros.errors import DatasetError
from actrec_ros.settings import Settings
from actrec_ros.training.calibration import fit_calibration
from actrec_ros.training.config import TrainingConfig
from actrec_ros.training.dataset import Dataset
from actrec_ros.training.examples import Example, ExampleExtractor
from actrec_ros.training.folds import assign_group_folds
from actrec_ros.training.validation import FOLD_COUNT, CrossValidator, FitResult, Sample
from actrec_ros.workers import WorkerPool

logger = logging.getLogger(__name__)

_MAX_MIRROR_ACCURACY_LOSS = 0.01


def train_model(
    dataset: Dataset,
    config: TrainingConfig | None = None,
    settings: Settings | None = None,
    pool: WorkerPool | None = None,
) -> Model:
    """Do what `actrec train` does between opening the dataset and saving the model."""
    config, examples = read_examples(dataset, config, settings, pool)
    return fit_model(examples, config, dataset.sensor, pool)


def read_examples(
    dataset: Dataset,
    config: TrainingConfig | None = None,
    settings: Settings | None = None,
    pool: WorkerPool | None = None,
    thumbnails: bool = False,
) -> tuple[TrainingConfig, list[Example]]:
    """Return `config` with its defaults resolved, and the examples extracted for it."""
    label_count = len({clip.label for clip in dataset.clips})
    config, settings = config or TrainingConfig(), settings or Settings()
    config = replace(config, whole_frame=config.whole_frame or settings.segmentation.whole_frame)
    config = config.resolve_defaults(dataset.sensor, label_count)
    features = config.create_features()
    extractor = ExampleExtractor(
        features,
        features.rate_hz,
        settings,
        whole_frame=config.whole_frame,
        mirror=features.mirrored,
        thumbnails=thumbnails,
    )
    return config, extractor.extract_dataset(dataset, pool or WorkerPool())


def fit_model(
    examples: Sequence[Example],
    config: TrainingConfig,
    sensor: Sensor,
    pool: WorkerPool | None = None,
) -> Model:
    """Fit to all examples, and calibrate by three-fold cross-validation."""
    run = TrainingRun(examples, config, sensor)
    fits = run.validator.run_splits(run.mirror_options, pool or WorkerPool())
    mirror = should_use_mirrors(fits)
    fit = fits[mirror]
    if not fit.clips.known:
        logger.warning("too few clips to hold any out, so this model will never predict `unknown`")
    is_validated = fit.clips.known and len(run.labels) > 1
    info = {
        "release": __version__,
        "variant": config.variant,
        "components": config.components,
        "mirrored": mirror,
        "clips": dict(sorted(Counter(example.clip.label for example in run.usable).items())),
        "clips_without_anybody": len(examples) - len(run.usable),
        "held_out_by": run.folds.grouped_by,
        "held_out_accuracy": fit.clips.accuracy if is_validated else None,
    }
    return replace(calibrate_model(run.build_model(fit.classifiers[0]), fit), info=info)


class TrainingRun:
    """Features fitted to a set of examples, and a cross-validator of the transformed examples."""

    def __init__(self, examples: Sequence[Example], config: TrainingConfig, sensor: Sensor) -> None:
        self.labels = tuple(sorted({example.clip.label for example in examples}))
        self.usable = usable = [example for example in examples if example.steps]
        _require_each_label(self.labels, usable)
        self._config, self._sensor = config.resolve_defaults(sensor, len(self.labels)), sensor
        targets = [self.labels.index(example.clip.label) for example in usable]
        mirrors = [example.mirrored for example in usable]
        self.mirror_options = (False, True) if any(mirrors) else (False,)
        self._features = features = self._config.create_features()
        features.fit([example.steps for example in usable] + mirrors, targets * 2)

        self.folds = assign_group_folds([example.clip for example in usable], FOLD_COUNT)
        steps = [[features.transform(matrix) for matrix in example.steps] for example in usable]
        mirrors = [[features.transform(matrix) for matrix in mirror] for mirror in mirrors]
        samples = list(map(Sample, steps, mirrors, targets, self.folds.indices))
        self.validator = CrossValidator(self._config, features.rate_hz, samples)

    def build_model(self, classifier: Classifier) -> Model:
        """Build an uncalibrated model."""
        return Model(
            self._sensor,
            self._features.rate_hz,
            self.labels,
            self._features,
            classifier,
            extends_builtin=self._config.extends_builtin,
            whole_frame=self._config.whole_frame,
        )


def should_use_mirrors(fits: Mapping[bool, FitResult]) -> bool:
    """True unless mirroring lowers accuracy, as it does when one label mirrors another."""
    min_accuracy = fits[False].validation_accuracy - _MAX_MIRROR_ACCURACY_LOSS
    return True in fits and fits[True].validation_accuracy >= min_accuracy


def calibrate_model(model: Model, fit: FitResult) -> Model:
    clip_count = len(fit.clips.known)
    return replace(
        model,
        calibration=fit_calibration(fit.windows if fit.windows.known else fit.clips, clip_count),
        clip_calibration=fit_calibration(fit.clips, clip_count),
    )


def _require_each_label(labels: Sequence[str], usable: Sequence[Example]) -> None:
    if missing := sorted(set(labels) - {example.clip.label for example in usable}):
        raise DatasetError(
            f"found no person in any clip of {', '.join(map(repr, missing))}; "
            "`actrec run CLIP --overlay seen.mp4` shows the segmentation, "
            "and --whole-frame trains without detecting people"
        )
