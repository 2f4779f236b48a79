"""The term selectors that the shared tests run on. `tests.support.listed` explains the lists."""

from pyneuro import TermSelector
from tests.bayes.models import COUNTS

EXACT = [TermSelector(), TermSelector("chi2", "avg", k=2)]
SAVED = {"term_selector": TermSelector("chi2", k=2)}
SAVED_TABLES = {"term_selector": COUNTS}
