"""A model's scores on a suite of test courses, beside the published ones."""

from walker.evaluation.suites import PASS_MARK
from walker.reporting.chart import BLUE, COLOURS, Axis, Chart
from walker.reporting.formats import counted
from walker.reporting.page import Section, Story, Table, charted
from walker.reporting.scores import Record, physics_text

OURS = "this model, with its 95% interval"


def with_suite(story: Story, result: Record) -> Story:
    """`result` is that of `eval --suite`. Its section follows the walker in motion."""
    rows, name = result["suite_table"], result["suite_name"]
    methods, places = list(rows[0]["published"]), range(len(rows))
    chart = Chart(f"Scores on the {name} suite", Axis("score"), Axis("", names=[row["course"] for row in rows])).solved(
        "x"
    )
    for method, colour in zip(methods, COLOURS[1:], strict=False):
        chart.dots([row["published"][method] for row in rows], places, f"{method} (published)", colour)
    ends = [
        (None, None) if row["margin"] is None else (row["score"] - row["margin"], row["score"] + row["margin"])
        for row in rows
    ]
    tips = [f"{row['course']}: {row['score']:.1f}" for row in rows]
    chart.spans("rule", [(low, at, high, at) for at, (low, high) in enumerate(ends)], OURS, BLUE, tips)
    chart.rings([row["score"] for row in rows], places, OURS, BLUE, tips)
    shares = [[f"{row[name]:.0%}" for name in (f"share_over_{PASS_MARK}", "fall_rate")] for row in rows]
    lines = [
        (row["course"], row["score"], *ends[at], *shares[at], *row["published"].values()) for at, row in enumerate(rows)
    ]
    table = Table(("course", "score", "low", "high", f"over {PASS_MARK}", "falls", *methods), lines)
    section = Section(f"The {name} suite", result["suite_source"], figures=[charted(chart)], tables=[table])
    each = counted(result["episodes"] // len(result["suite"]), "episode")
    physics = physics_text(result.get("physics", {}))
    found = f"On the {name} suite, best.pt has a mean score of {result['score']:.1f}{physics}"
    return Story(
        f"{story.conclusion} {found}, over {each} of each course.", [*story.sections[:1], section, *story.sections[1:]]
    )
