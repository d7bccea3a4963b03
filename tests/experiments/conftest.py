from tests.experiments.kit import inline, made_up_scores, undrawn  # noqa: F401
