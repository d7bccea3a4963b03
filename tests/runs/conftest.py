from tests.experiments.kit import inline, undrawn  # noqa: F401
from tests.training.kit import no_reports  # noqa: F401
