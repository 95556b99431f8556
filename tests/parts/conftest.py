import pytest


@pytest.fixture(scope="package")
def client():
    """One real cluster for all these tests. It is Dask's default only where a test says so."""
    distributed = pytest.importorskip("distributed")
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(n_workers=2, processes=True, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as connection,
    ):
        yield connection


@pytest.fixture
def on_cluster(client):
    import dask

    with client.as_current(), dask.config.set(scheduler=client):
        yield client
