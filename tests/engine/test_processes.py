"""Threads, forks, interruption and the compile cache."""

import _thread
import multiprocessing
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest

import covey
from covey.engine.threads import row_blocks, run_tasks, thread_count
from tests.cases import blobs, uniform


def python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def fitted_centres(seed=0):
    return covey.KMeans(30, random_state=seed, n_threads=2).fit(blobs(1000)[0]).cluster_centers_


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", ["spawn", "fork"] if hasattr(os, "fork") else ["spawn"])
def test_a_child_process_gets_the_same_result(method):
    expected = fitted_centres()
    with multiprocessing.get_context(method).Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(fitted_centres).get(120), expected)


def test_concurrent_callers_get_the_serial_results():
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(fitted_centres, range(20)))
    np.testing.assert_array_equal(results, [fitted_centres(seed) for seed in range(20)])


def test_ctrl_c_ends_a_fit_that_would_take_a_minute():
    X = uniform(200_000, 20)
    fitted_centres()
    threading.Timer(0.5, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        covey.KMeans(100, time_limit=60).fit(X)


def test_a_failed_task_stops_the_rest():
    begun = []

    def task(number):
        begun.append(number)
        return 1 / (number - 3)

    with pytest.raises(ZeroDivisionError):
        run_tasks(task, range(1_000_000), 2)
    assert len(begun) < 1_000_000


def test_default_threads_honour_the_environment_and_workers(monkeypatch):
    in_workers = joblib.Parallel(2, prefer="threads")(joblib.delayed(thread_count)() for _ in "ab")
    assert in_workers == [1, 1]
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert (thread_count(), thread_count(3)) == (1, 3)


@pytest.mark.parametrize("n", [0, 1, 17, 100_003])
def test_blocks_cover_each_row_once(n):
    assert [row for block in row_blocks(n, 1e5) for row in range(*block)] == list(range(n))


USE_A_KERNEL = """
import numpy as np
from covey.engine import checks
assert checks._extent(np.eye(2), 0, 2) == (1, 1, False)
print(sum(checks._extent.stats.cache_misses.values()))
"""


def test_the_cache_is_reused_mended_and_keyed_on_callees(tmp_path):
    source = shutil.copytree(Path(covey.__file__).parent, tmp_path / "source/covey")
    places = {"COVEY_CACHE_DIR": str(tmp_path / "cache"), "PYTHONPATH": str(source.parent)}
    assert [python(USE_A_KERNEL, **places) for _ in range(2)] == ["1", "0"]
    for pattern in ("*.nbc", "*.nbi"):
        (path,) = (tmp_path / "cache").rglob(pattern)
        path.write_bytes(path.read_bytes()[:100])
        assert python(USE_A_KERNEL, **places) == "1"
    with open(source / "engine/vectors.py", "a") as file:
        file.write("# upgraded\n")
    assert python(USE_A_KERNEL, **places) == "1"


def test_works_without_a_writable_cache(tmp_path):
    (tmp_path / "file").touch()
    assert python(USE_A_KERNEL, COVEY_CACHE_DIR=str(tmp_path / "file/cache")) == "1"


def test_importing_covey_loads_no_compiler():
    assert python("import sys, covey; covey.methods(); print('numba' in sys.modules)") == "False"
