from contextlib import contextmanager

import pytest


@contextmanager
def new_client():
    distributed = pytest.importorskip("distributed")
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(n_workers=2, processes=True, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as connection,
    ):
        yield connection


@contextmanager
def as_default(client):
    import dask

    with client.as_current(), dask.config.set(scheduler=client):
        yield client


@pytest.fixture(scope="package")
def client():
    """One real cluster for all these tests. It is Dask's default only where a test says so."""
    with new_client() as connection:
        yield connection


@pytest.fixture
def on_cluster(client):
    with as_default(client):
        yield client


@pytest.fixture
def on_own_cluster():
    """For a test that damages the cluster."""
    with new_client() as connection, as_default(connection):
        yield connection
