import numpy as np

from actrec_ros.classification.model import Prediction
from actrec_ros.features.body import BodyFeatures
from actrec_ros.training.dataset import Clip
from actrec_ros.training.report import render_report
from actrec_ros.training.results import ClipResult, Evaluation

LABELS = ("drinking_from_a_cup_while_seated", "reading")


def make_result(name, top_label, activity):
    return ClipResult(
        Clip(f"{'long_directory_name_' * 3}/{name}.mp4", LABELS[0]),
        LABELS[0],
        Prediction(activity, 0.9, {top_label: 0.9}),
        [top_label],
        [(0.0, activity), (1.0, activity)],
        [np.full((90, 120, 3), 128, np.uint8)] * 6,
    )


def test_report_fits_phone_and_names_every_wrong_or_rejected_clip(start_browser, tmp_path):
    wrong = [make_result(f"wrong{index}", LABELS[1], LABELS[1]) for index in range(15)]
    rejected = [make_result(f"rejected{index}", LABELS[0], "unknown") for index in range(15)]
    correct = make_result("correct", LABELS[0], LABELS[0])
    evaluation = Evaluation([*wrong, *rejected, correct], BodyFeatures(), "svm")
    page = tmp_path / "report.html"
    page.write_text(render_report(evaluation, "dataset_" * 10), encoding="utf-8")
    browser = start_browser()
    browser.get(page.as_uri())
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 360
    for selector, results in ((".misclassified p", wrong), (".rejected li", rejected)):
        texts = browser.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)",
            selector,
        )
        assert [text.split()[-1] for text in texts] == [str(result.clip) for result in results]
