from tests.evolution.conftest import no_reports  # noqa: F401
