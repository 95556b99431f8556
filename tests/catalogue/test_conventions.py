"""scikit-learn's own checks, on every public estimator."""

import pytest
from sklearn.utils.estimator_checks import check_estimator

import covey

# scikit-learn excuses its own KMeans from these: a weight and its repeats draw different seeds.
EXCUSED = dict.fromkeys(
    (f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")),
    "weights change the random draws",
)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [name for name in covey.__all__ if name[0].isupper()])
def test_passes_the_estimator_checks(name):
    results = check_estimator(getattr(covey, name)(), expected_failed_checks=EXCUSED, on_fail=None)
    failed = [result for result in results if result["status"] == "failed"]
    assert not {result["check_name"]: result["exception"] for result in failed}
