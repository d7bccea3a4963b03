from pathlib import Path

import numpy as np
import pytest

from tests.reporting.reading import Page, guides, series
from tests.reporting.synthetic import new_run, synthetic_evolution, synthetic_map, write_table
from walker.reporting.candidates import Search
from walker.reporting.gene_sections import correlations
from walker.reporting.report import write_report
from walker.runs.folder import open_run

COLUMNS = "generation", "candidate", "parents", "scale_legs", "fitness", "status", "leg_area"


def search_of(root, rows):
    run = new_run(root, "evolve", "search")
    write_table(run, "candidates.csv", [dict(zip(COLUMNS, row, strict=True)) for row in rows])
    return run


def test_a_candidate_that_is_tested_again_stays_one_candidate(tmp_path):
    rows = [
        (0, 0, "", 1.0, 900, "ok", 3),  # lucky: its new test, below, is the one that counts
        (0, 1, "", 0.8, 50, "ok", 1),
        (0, 2, "", 1.1, 40, "ok", 2),
        (1, 3, "0", 1.0, 100, "elite", 3),
        (1, 4, "0 1", 0.9, 200, "ok", 4),
        (1, 5, "2", 1.2, None, "failed", 0.5),
        (1, 6, "1", 0.8, None, "failed", 1),  # a new test of candidate 1
        (2, 7, "4", 0.9, 250, "elite", 4),
        (2, 8, "0", 1.0, 120, "elite", 3),
        (2, 9, "4", 1.3, 110, "ok", 5),
    ]
    page = Page(write_report([search_of(tmp_path, rows)]))
    assert page.conclusion == "There is no winner yet: after 6 candidates, candidate 4 leads with fitness 250."
    assert "6 candidates; 2 tested again in a later generation; 1 failed" in page.text
    assert [row[:4] for row in page.rows("Lineage")] == [
        ["0", "0", "–", "120"],
        ["1", "0", "–", "50"],
        ["4", "1", "0 1", "250"],
    ]
    assert [row[:4] for row in page.rows("The Pareto front")] == [["0", "0", "–", "120"], ["4", "1", "0 1", "250"]]
    dots = series(page.charts["Fitness against leg scale"], "candidates")
    assert [(dot["x"], dot["y"]) for dot in dots] == [(1.0, 120), (0.8, 50), (1.1, 40), (0.9, 250), (1.3, 110)]
    assert dots[3]["tip"] == "candidate 4\nbred in generation: 1\nfitness: 250\nleg scale: 0.9"
    for title in ("Fitness by generation", "Fitness against leg area", "Fitness against leg scale"):
        assert [ring["y"] for ring in series(page.charts[title], "the latest generation's best")] == [250]


def test_a_search_in_which_all_failed_says_so(tmp_path):
    page = Page(write_report([search_of(tmp_path, [(0, 0, "", 1.0, None, "failed", 1)])]))
    assert page.conclusion.startswith("Every candidate so far has failed")


def test_a_gene_that_drifts_takes_no_credit_for_progress(tmp_path):
    order = [(0, 2), (1, 0), (2, 3), (3, 1)]  # no rank correlation, worked by hand
    rows = [(g, 4 * g + at, "", g + at / 10, 100 * g + rank, "ok", 1) for g in range(3) for at, rank in order]
    assert correlations(Search(search_of(tmp_path / "drift", rows))) == {"scale_legs": pytest.approx(0)}
    rows = [(g, 4 * g + at, "", g + at / 10, 100 * g - at**2, "ok", 1) for g in range(3) for at in range(4)]
    assert correlations(Search(search_of(tmp_path / "link", rows))) == {"scale_legs": pytest.approx(-1)}


def test_an_evolution_of_1000_candidates(tmp_path):
    run = synthetic_evolution(tmp_path, generations=50, population=22)
    page = Page(write_report([run]))
    assert page.facts["candidates"] == "1002"
    assert page.path.stat().st_size < 10e6
    assert {"Generation 0", "Generation 49", "Fitness against second shin length"} <= set(page.headings)
    assert page.rows("Lineage")[-1][0] == str(run.result()["best_candidate"])


def test_the_winner_stands_beside_its_baseline(tmp_path):
    run = synthetic_evolution(tmp_path, generations=4, population=12)
    page, winner = Page(write_report([run])), run.result()["best_candidate"]
    assert page.conclusion.startswith(f"The winner, candidate {winner}, scores 310.9")
    assert "against 268.2 for the baseline, which led in 7 of 8 episodes; that is one training" in page.conclusion
    assert "A made-up verdict." in page.text
    assert "Fitter candidates tend to have a larger first thigh length" in page.text
    assert len(page.films) == 2
    assert page.films[0]["view"] == page.films[1]["view"]
    assert "the winner led in 1 and the baseline in 7. The winner fell in none. The baseline fell in 1." in page.text
    assert len(series(page.charts["Who led in each episode"], "the baseline led in 7")) == 7
    rows = page.rows(f"The winner, candidate {winner}")
    assert rows[1][0::2] == ["first thigh length", "1.00 (1.13 m)"]
    assert rows[-1] == ["final: on fresh terrains, as saved in best.pt", "321.5"]
    links = page.charts["How each gene goes with fitness"]
    assert [bar["tip"].split(":")[0] for bar in series(links, "fitter when larger")] == ["first thigh length"]
    assert not any("lr" in bar["tip"] for bar in series(links, "fitter when smaller"))


def test_confirmation_gene_effects_the_archive_and_a_shared_policy(tmp_path):
    run = synthetic_map(tmp_path)
    page = Page(write_report([run]))
    assert [row[:3] for row in page.rows("Confirmation")] == [
        ["the winner", "318 322 320", "320"],
        ["the baseline", "300 306 303", "303"],
    ]
    assert page.rows("Which genes mattered")[0] == ["first thigh 40% longer", "1.4", "1", "120", "100", "140"]
    cells = page.charts["The best fitness in each cell"]
    assert cells["encoding"]["x"]["scale"]["domain"] == ["1.25", "1.75", "2.25", "2.75"]
    assert [(cell["x"], cell["y"], cell["value"]) for cell in cells["data"]["values"]][-1] == ("2.75", "2.5", 200)
    assert str(run.models / "cells" / "3x2.pt") in cells["data"]["values"][-1]["tip"]
    assert page.conclusion.endswith("fresh trainings confirm a gain, at +17.0 (95% interval 10.9 to 23.1).")
    assert "Beyond noise: first thigh 40% longer (+120)." in page.text
    assert guides(page.charts["Return against steps"]) == [{"y": 300}]
    assert not guides(page.charts["Fitness by generation"])  # falls are not charged, so it is no return


def test_the_centre_of_a_search_is_marked_but_not_ranked_among_the_candidates(tmp_path):
    run = search_of(
        tmp_path, [(0, 0, "", 0.8, 10, "ok", 1), (0, 1, "", 1.2, 20, "ok", 2), (0, 2, "", 1.1, -90, "centre", 2)]
    )
    result = {
        "best_candidate": 2,
        "best_genes": {"scale_legs": 1.1},
        "legs": [1.1] * 8,
        "fitness": -90.0,
        "verdict": "",
    }
    run.finish(result | {"score": None})
    page = Page(write_report([run]))
    chart = page.charts["Fitness against leg scale"]
    assert ([dot["y"] for dot in series(chart, "candidates")], guides(chart)[-1]) == ([10, 20], {"x": 1.1})
    assert "The winner is the centre of the search" in page.text


def test_a_real_evolution_ends_with_its_report(evolved):
    page, search = Page(Path(evolved.logs) / "report.html"), Search(open_run(evolved.logs))
    assert f"andidate {evolved.best_candidate}" in page.conclusion
    assert len(page.films) == 2
    assert np.isfinite(search.best[0].fitness)
    assert page.facts["candidates"] == str(len(series(page.charts["Fitness by generation"], "first tests")))
