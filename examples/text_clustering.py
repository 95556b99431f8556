"""Cluster documents by topic. The documents are the docstrings of four of SciPy's packages."""

from importlib import import_module

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_rand_score

import covey

documents, sources = [], []
for package in ("linalg", "ndimage", "signal", "optimize"):
    module = import_module(f"scipy.{package}")
    for name in module.__all__:
        text = getattr(module, name).__doc__ or ""
        if len(text) > 300:
            documents.append(text)
            sources.append(package)

vectoriser = TfidfVectorizer(
    stop_words="english", token_pattern=r"\b[a-z]{4,}\b", min_df=3, max_df=0.4, sublinear_tf=True
)
X = vectoriser.fit_transform(documents)  # a sparse matrix, which covey takes as it is
model = covey.SphericalKMeans(4, random_state=0).fit(X)

words = vectoriser.get_feature_names_out()
print(f"{X.shape[0]} documents, {X.shape[1]} words")
for cluster, centre in enumerate(model.cluster_centers_):
    top = ", ".join(words[np.argsort(-centre)[:6]])
    print(f"Cluster {cluster} ({np.sum(model.labels_ == cluster)} documents): {top}")
print(f"Agreement with the packages (ARI): {adjusted_rand_score(sources, model.labels_):.2f}")

question = "find the eigenvalues of a symmetric matrix"
print(f"{question!r} belongs to cluster {model.predict(vectoriser.transform([question]))[0]}")
