"""The phrase that each cluster gets."""

import pytest


def phrases(result):
    return [cluster.description for cluster in result.clusters]


def test_a_phrase_names_the_telling_columns_strongest_first(box):
    rows = [(0, 4, 1), (0, 6, 2)] * 4 + [(10, 2, 1), (10, 3, 2)]
    result = box.fit(rows, 2)
    expected = ["fairly low a, fairly high b", "high a, low b"]
    assert phrases(result) == expected
    assert [row[1] for row in box.read("points_centroids", "cluster_id, description")] == expected


def test_a_phrase_has_three_columns_at_most(box):
    assert phrases(box.fit([[0] * 5] * 4 + [[1] * 5], 2))[1] == "high a, high b, high c"


def test_a_cluster_in_the_middle_is_near_the_average(box):
    assert phrases(box.fit([(0, 7), (5, 7), (10, 7)], 3)) == ["low a", "near the average", "high a"]


def test_a_category_is_named(box):
    box.create("points", {"id": "INTEGER", "a": "TEXT"}, enumerate(["d'Or", "d'Or", "x", "x"]))
    assert sorted(phrases(box.run(k=2, categorical="a"))) == ["a = d'Or", "a = x"]


@pytest.mark.parametrize("scale", ["none", "minmax", "zscore"])
def test_a_direction_is_described_whatever_the_units(box, scale):
    rows = [(900, 10), (1000, 0), (0, 1000), (10, 900)]
    found = phrases(box.fit(rows, 2, metric="cosine", scale=scale))
    traits = sorted(sorted(phrase.replace("fairly ", "").split(", ")) for phrase in found)
    assert traits == [["high a", "low b"], ["high b", "low a"]]


def test_the_printed_table_shows_phrases_and_medoids(box):
    box.points([1, 2, 3, 50, 51, 52])
    options = ["--cols", "a", "--k", 2, "--center", "medoid", "--init", "hierarchical"]
    lines = box.cli("run", "--table", box.ref("points"), *options).stdout.splitlines()
    assert lines[0].split()[-2:] == ["description", "medoid"]
    assert [line.split()[-3:] for line in lines[1:3]] == [["low", "a", "1"], ["high", "a", "4"]]
