"""Saving and loading models."""

import io
import json
import zipfile
from datetime import date

import numpy as np
import pytest
from scipy import sparse
from sklearn.cluster import KMeans as ForeignKMeans

import covey
from covey.store.archive import VERSION
from covey.tables import Column
from tests.store.fixtures import FOLDER, INPUTS, points

SAVED = FOLDER / "version-1-kmeans.covey"


def edited(tmp_path, change=lambda document: None, members=()):
    with zipfile.ZipFile(SAVED) as archive:
        content = {name: archive.read(name) for name in archive.namelist()}
    document = json.loads(content["model.json"])
    change(document)
    content |= {"model.json": json.dumps(document), **dict(members)}
    with zipfile.ZipFile(tmp_path / "m.covey", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in content.items():
            archive.writestr(name, data)
    return tmp_path / "m.covey"


@pytest.mark.parametrize("version", range(1, VERSION + 1))
@pytest.mark.parametrize("name", INPUTS)
def test_files_of_every_version_still_predict(version, name):
    model = covey.load(FOLDER / f"version-{version}-{name}.covey")
    np.testing.assert_array_equal(model.predict(INPUTS[name]()), points()[1])


@pytest.mark.parametrize("path", sorted(FOLDER.glob("version-*/*.covey")), ids=lambda p: p.stem)
def test_a_stored_model_of_each_class_gives_its_training_labels(path):
    model = covey.load(path)
    np.testing.assert_array_equal(model.predict(points()[0]), model.labels_)


def test_every_kind_of_state_comes_back_with_its_type(tmp_path):
    model = covey.KMeans(random_state=np.random.default_rng(5))
    model.plain_ = [
        *(None, True, 2**70, -0.1, np.inf, "é\ud800", (1, [2]), {3: {4}, "type": "array"}),
        *(np.float32(0.1), np.int8(3), np.str_("a"), date(2024, 1, 2), range(3), np.dtype("f4")),
        Column("a", "id", "why", levels=["x"]),
    ]
    model.arrays_ = [np.eye(3, dtype=">f4")[::2], np.zeros((0, 2)), np.array(["a", None], object)]
    model.sparse_, model.inner_ = sparse.csr_array(np.eye(3)), covey.KMeans(2)
    model.legacy_ = np.random.RandomState(1)
    covey.save(model, tmp_path / "m")
    loaded = covey.load(tmp_path / "m")
    assert repr(loaded.plain_) == repr(model.plain_)
    assert repr(loaded.arrays_) == repr(model.arrays_) and loaded.arrays_[0].flags.writeable
    assert (loaded.sparse_ != model.sparse_).nnz == 0 and loaded.inner_.n_clusters == 2
    assert loaded.random_state.random() == model.random_state.random()
    assert loaded.legacy_.random() == model.legacy_.random()


def test_a_failed_save_names_the_cause_and_leaves_the_old_file(tmp_path, monkeypatch):
    (tmp_path / "m").write_text("old")
    with pytest.raises(ValueError, match=r"KMeans\.init is a builtin_function"):
        covey.save(covey.KMeans(init=print), tmp_path / "m")
    with pytest.raises(ValueError, match="covey's own classes"):
        covey.save(ForeignKMeans(), tmp_path / "m")

    def full_disk(*arguments, **options):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np.lib.format, "write_array", full_disk)
    with pytest.raises(OSError, match="No space"):
        covey.save(covey.load(SAVED), tmp_path / "m")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_parameter_added_since_saving_takes_its_default(tmp_path):
    older = edited(tmp_path, lambda document: document["model"]["fields"].pop("tol"))
    assert covey.load(older).tol == covey.KMeans().tol


def test_a_newer_file_says_to_upgrade(tmp_path):
    with pytest.raises(ValueError, match=r"newer format.*Upgrade"):
        covey.load(edited(tmp_path, lambda document: document.update(version=VERSION + 1)))


@pytest.mark.parametrize("name", ["pathlib.Path", "Path", "Encoder", "BaseEstimator"])
def test_only_coveys_estimators_and_records_are_built(tmp_path, name):
    with pytest.raises(ValueError, match="does not have"):
        covey.load(edited(tmp_path, lambda document: document["model"].update({"class": name})))


@pytest.mark.parametrize(("kind", "shape"), [("|O", (1,)), ("<f8", (10**12,))])
def test_an_array_of_objects_or_of_a_false_size_is_refused(tmp_path, kind, shape):
    header = io.BytesIO()
    fields = {"descr": kind, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_2_0(header, fields)
    with pytest.raises(ValueError, match="damaged"):
        covey.load(edited(tmp_path, members={"arrays/0.npy": header.getvalue() + bytes(8)}))


def test_the_unpacked_size_is_limited(tmp_path):
    with pytest.raises(ValueError, match="past the limit of 100,000"):
        covey.load(edited(tmp_path, members={"padding": bytes(10**5)}), max_bytes=10**5)


def test_damage_is_found_or_harmless(tmp_path):
    whole, centres, refused = SAVED.read_bytes(), covey.load(SAVED).cluster_centers_, 0
    for at in range(0, len(whole), 7):
        for content in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :]):
            (tmp_path / "m").write_bytes(content)
            try:
                loaded = covey.load(tmp_path / "m")
            except ValueError:
                refused += 1
            else:
                np.testing.assert_array_equal(loaded.cluster_centers_, centres)
    assert refused > len(whole) / 7
