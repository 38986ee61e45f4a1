"""Quality scores in plain words."""

from bisect import bisect_right
from dataclasses import dataclass

from kmeans_sql.reports.style import percent


@dataclass(frozen=True)
class Scale:
    """A question, and the answer for each range of one score."""

    question: str
    bounds: tuple[float, ...]
    #: One more than the bounds, from the lowest score up: a grade, an answer and what it means.
    answers: tuple[tuple[str, str, str], ...]
    #: Names the score, for a reader who wants to check it.
    small_print: str


@dataclass(frozen=True)
class Verdict:
    question: str
    grade: str
    answer: str
    meaning: str
    small_print: str


_SILHOUETTE = Scale(
    "Are the segments distinct?",
    (0.25, 0.5, 0.7),
    (
        ("poor", "Barely", "They are slices of one crowd. Many {noun}s would fit a neighbour too."),
        ("fair", "Partly", "They differ, but blend at the edges, as real data often does."),
        ("good", "Yes", "Most {noun}s are clearly closer to their own segment than to any other."),
        ("good", "Very", "There is clear space between them, and few {noun}s are in doubt."),
    ),
    "Silhouette {score:.2f}, from -1 to 1. Higher is better.",
)
_DAVIES_BOULDIN = Scale(
    "Do neighbours overlap?",
    (0.5, 1.0),
    (
        ("good", "Hardly", "Each segment is small beside the distance to its closest neighbour."),
        ("fair", "A little", "Neighbours touch, so a {noun} near a border could go either way."),
        ("poor", "Yes", "Segments are wide beside the distance between them. Borders are soft."),
    ),
    "Davies-Bouldin index {score:.2f}, from 0 up. Lower is better.",
)
_EXPLAINED = Scale(
    "How much do they explain?",
    (0.35, 0.6),
    tuple(
        (grade, answer, "The segments account for {share} of the differences between {noun}s.")
        for grade, answer in (("poor", "Little"), ("fair", "A fair part"), ("good", "Most"))
    ),
    "Share of the variance between segments. It rises with their number.",
)


def verdicts_of(
    silhouette: float | None, davies_bouldin: float | None, explained: float | None, noun: str
) -> list[Verdict]:
    found = []
    scores = {_SILHOUETTE: silhouette, _DAVIES_BOULDIN: davies_bouldin, _EXPLAINED: explained}
    for scale, score in scores.items():
        if score is not None:
            grade, answer, meaning = scale.answers[bisect_right(scale.bounds, round(score, 2))]
            meaning = meaning.format(noun=noun, share=percent(score))
            small_print = scale.small_print.format(score=score)
            found.append(Verdict(scale.question, grade, answer, meaning, small_print))
    return found
