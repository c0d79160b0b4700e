"""An evaluation as one HTML page that is self-contained and has no scripts."""

from __future__ import annotations

import base64
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from html import escape

import cv2
import numpy as np

from actrec_ros.data import UNKNOWN, Array
from actrec_ros.features.appearance import AppearanceFeatures
from actrec_ros.training.results import ClipResult, Evaluation

_MAX_THUMBNAIL_STRIP_COUNT = 12
_MAX_COMPONENT_COUNT = 16
_MAX_STEP_DURATION_S = 0.25
_GOLDEN_ANGLE_DEG = 137.5
_CHARACTER_WIDTH_FRACTION = 0.012  # Of a timeline.
_GREEN_GAIN = 0.8
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1d2430; background: #fff;
       max-width: 68rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin: 2.2rem 0 .2rem } h1 { margin-bottom: 0 } p { margin: .2rem 0 .8rem; color: #535d6c }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .15rem .7rem; text-align: right } th { font-weight: 600 }
th:first-child { text-align: left } .rows tr { border-bottom: 1px solid #e3e6eb }
.cards { display: flex; flex-wrap: wrap; gap: .8rem } .scroll { overflow-x: auto }
.metric { flex: 1 1 12rem; padding: .7rem 1rem; background: #f2f4f7; border-radius: 6px }
.metric b { display: block; font-size: 1.8rem } .metric p { margin: 0 }
.matrix td { min-width: 1.7rem; padding: .1rem 0; text-align: center; border: 1px solid #e3e6eb }
.matrix th { padding: 0 .6rem 0 0; font-weight: 400; white-space: nowrap }
.matrix thead th { vertical-align: bottom; text-align: center; padding: 0 0 .3rem }
.matrix thead span { writing-mode: vertical-rl; transform: rotate(180deg) }
figure { margin: 0 } img { display: block; max-width: 100% } .misclassified { width: 30rem }
.component img { height: 7.6rem } figcaption { overflow-wrap: anywhere }
.key { display: inline-block; margin-right: .9rem; white-space: nowrap }
.key i { display: inline-block; width: .8rem; height: .8rem; margin-right: .3rem }
.timelines { width: 100%; table-layout: fixed } .timelines td { padding: .3rem }
.timelines th { width: 34%; font-weight: 400; overflow-wrap: anywhere }
.timelines td:last-child { width: 4rem } .error { color: #b3261e }
.track { position: relative; height: 1.15rem; margin-top: 1px; background: #f6f7f9 }
.track span { position: absolute; height: 100%; overflow: hidden; white-space: nowrap;
              font-size: .75rem; text-align: left; text-indent: .2rem }
h1, p, li, .rows th { overflow-wrap: anywhere }
.cards > * { max-width: 100%; box-sizing: border-box }
.rows thead th { overflow-wrap: normal } ul { padding-left: 1.2rem }
@media (max-width: 32rem) {
  body { margin-top: 1rem } h1 { font-size: 1.5rem } th, td { padding: .15rem .25rem }
  .rows { font-size: .85rem } .metric { flex-basis: 9rem } .key { white-space: normal }
  .matrix tbody th { min-width: 6rem; white-space: normal; overflow-wrap: anywhere }
}
"""


def render_report(evaluation: Evaluation, title: str) -> str:
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>Evaluation of {escape(title)}</title><style>{_STYLE}</style>",
        f"<h1>Evaluation of {escape(title)}</h1><p>{escape(evaluation.method)}</p>",
        *_render_metrics(evaluation),
        *_render_confusion_matrix(evaluation),
        *_render_label_scores(evaluation),
        *_render_misclassified(evaluation),
        *_render_rejected(evaluation),
        *_render_components(evaluation),
        *_render_timelines(evaluation),
        "</html>",
    ]
    return "\n".join(parts)


def _render_metrics(evaluation: Evaluation) -> Iterator[str]:
    yield '<div class="cards">'
    for _, title, value, description in evaluation.metrics:
        yield f'<div class="metric">{title}<b>{value:.1%}</b><p>{description}</p></div>'
    yield "</div>"


def _render_confusion_matrix(evaluation: Evaluation) -> Iterator[str]:
    confusion, scores = evaluation.confusion, evaluation.label_scores
    columns = [*scores, *sorted({predicted for _, predicted in confusion} - set(scores))]
    yield "<h2>Confusion matrix</h2><p>Clips by true label (rows) and predicted one (columns).</p>"
    yield '<div class="scroll"><table class="matrix"><thead><tr><th></th>'
    yield from (f"<th><span>{escape(predicted)}</span></th>" for predicted in columns)
    yield "</tr></thead>"
    for label, score in scores.items():
        cells = []
        for predicted in columns:
            count = confusion[label, predicted]
            hue, lightness = 145 if predicted == label else 5, 92 - 30 * count / score.clip_count
            tooltip = escape(f"{label} predicted as {predicted}")
            attributes = f'style="background:hsl({hue},60%,{lightness:.0f}%)" title="{tooltip}"'
            cells.append(f"<td {attributes}>{count}</td>" if count else "<td></td>")
        yield f"<tr><th>{escape(label)}</th>{''.join(cells)}</tr>"
    yield "</table></div>"


def _render_label_scores(evaluation: Evaluation) -> Iterator[str]:
    yield "<h2>Precision and recall</h2>"
    yield "<p>Rejected: the top label is correct, but the clip was classified as unknown.</p>"
    yield '<table class="rows"><thead><tr><th>Label<th>Clips<th>Precision<th>Recall<th>Rejected'
    yield "</tr></thead>"
    for label, (count, precision, recall, rejected) in evaluation.label_scores.items():
        shown = "–" if precision is None else f"{precision:.0%}"
        yield f"<tr><th>{escape(label)}<td>{count}<td>{shown}<td>{recall:.0%}<td>{rejected}</tr>"
    yield "</table>"


def _render_misclassified(evaluation: Evaluation) -> Iterator[str]:
    errors = [result for result in evaluation.results if not result.is_correct]
    errors.sort(key=_get_confidence, reverse=True)
    yield "<h2>Misclassified clips</h2>"
    if not errors:
        yield "<p>None.</p>"
        return
    yield f"<p>{len(errors)} in all, by confidence. "
    yield 'The bright part of each image is the person mask.</p><div class="cards">'
    for index, result in enumerate(errors):
        has_strip = result.thumbnails and index < _MAX_THUMBNAIL_STRIP_COUNT
        strip = _render_image(np.hstack(result.thumbnails), "the clip") if has_strip else ""
        confidence = f" ({_get_confidence(result):.0%})" if result.ranking else ""
        yield (
            f'<figure class="misclassified">{strip}<figcaption><b>{escape(result.expected)}</b> '
            f'predicted as <b class="error">{escape(result.predicted_label)}</b>{confidence}'
            f"<p>{escape(str(result.clip))}</p></figcaption></figure>"
        )
    yield "</div>"


def _render_rejected(evaluation: Evaluation) -> Iterator[str]:
    items = [
        f"<li><b>{escape(result.expected)}</b>: {escape(str(result.clip))}</li>"
        for result in evaluation.results
        if result.is_rejected
    ]
    yield "<h2>Rejected clips</h2>"
    yield f'<ul class="rejected">{"".join(items)}</ul>' if items else "<p>None.</p>"


def _get_confidence(result: ClipResult) -> float:
    return result.prediction.probabilities.get(result.predicted_label, 0.0)


def _render_components(evaluation: Evaluation) -> Iterator[str]:
    if not isinstance(evaluation.features, AppearanceFeatures):
        return
    components = evaluation.features.get_component_images()[:_MAX_COMPONENT_COUNT]
    pair_note = "Each shows the silhouette on the left and its change on the right. "
    yield "<h2>PCA components</h2><p>In order of importance. "
    yield pair_note if evaluation.features.variant == "default" else ""
    yield 'Red and blue are opposite signs.</p><div class="cards">'
    for number, component in enumerate(components, 1):
        signed = component / (np.abs(component).max() or 1)
        absorption = np.dstack([signed, _GREEN_GAIN * np.abs(signed), -signed]).clip(min=0)
        image = _render_image((245 * (1 - absorption)).astype(np.uint8), f"component {number}")
        yield f'<figure class="component">{image}<figcaption>{number}</figcaption></figure>'
    yield "</div>"


def _render_timelines(evaluation: Evaluation) -> Iterator[str]:
    recordings: dict[str, list[ClipResult]] = defaultdict(list)
    for result in evaluation.results:
        recordings[result.clip.recording].append(result)
    names = {name for r in evaluation.results for name in (r.expected, *r.ranking)} - {UNKNOWN}
    # Steps of the golden angle keep neighboring labels far apart in hue, for any label count.
    colors = {
        name: f"hsl({(210 + _GOLDEN_ANGLE_DEG * index) % 360:.0f},65%,{(70, 80, 62)[index % 3]}%)"
        for index, name in enumerate(sorted(names))
    } | {UNKNOWN: "#d3d6db"}

    yield "<h2>Timelines</h2><p>For each recording, the true label above and what would be "
    yield "published live below. Recordings with a misclassified clip come first.</p><p>"
    for name, color in colors.items():
        yield f'<span class="key"><i style="background:{color}"></i>{escape(name)}</span>'
    yield '</p><table class="rows timelines">'
    for name, results in sorted(recordings.items(), key=lambda p: all(r.is_correct for r in p[1])):
        truth = [(r.clip.start, _get_end_time(r), r.expected) for r in results]
        predicted = [run for result in results for run in _group_runs(result)]
        duration_s = max(end for _, end, _ in truth)
        tracks = "".join(_render_track(runs, duration_s, colors) for runs in (truth, predicted))
        style = "" if all(result.is_correct for result in results) else ' class="error"'
        shown = f"{duration_s:.1f} s" if duration_s else "no person"
        yield f"<tr><th{style}>{escape(name)}</th><td>{tracks}</td><td>{shown}</td></tr>"
    yield "</table>"


def _get_end_time(result: ClipResult) -> float:
    if math.isfinite(result.clip.end):
        return result.clip.end
    return result.timeline[-1][0] if result.timeline else 0.0


def _group_runs(result: ClipResult) -> list[tuple[float, float, str]]:
    """Group the timeline into runs of one activity, broken where the person was not seen."""
    runs: list[tuple[float, float, str]] = []
    timeline = [*result.timeline, (_get_end_time(result), "")]
    for (start, activity), (after, _) in itertools.pairwise(timeline):
        end = min(after, start + _MAX_STEP_DURATION_S)
        if runs and runs[-1][1:] == (start, activity):
            start = runs.pop()[0]
        runs.append((start, end, activity))
    return runs


def _render_track(
    runs: list[tuple[float, float, str]], duration_s: float, colors: dict[str, str]
) -> str:
    spans = []
    for start, end, name in runs:
        if end > start:
            width = (end - start) / duration_s
            style = f"left:{start / duration_s:.2%};width:{width:.2%};background:{colors[name]}"
            tooltip = f"{escape(name)}, {start:.1f}–{end:.1f} s"
            text = escape(name) if width > _CHARACTER_WIDTH_FRACTION * len(name) else ""
            spans.append(f'<span style="{style}" title="{tooltip}">{text}</span>')
    return f'<div class="track">{"".join(spans)}</div>'


def _render_image(pixels: Array, description: str) -> str:
    content = base64.b64encode(cv2.imencode(".png", pixels)[1].tobytes()).decode()
    return f'<img alt="{description}" src="data:image/png;base64,{content}">'
