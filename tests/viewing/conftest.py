from tests.evaluation.conftest import own_model  # noqa: F401
