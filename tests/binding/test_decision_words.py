"""What public files call a decision, and how lists in those words or in the model's are read."""

import numpy as np
import pandas as pd
import pytest
from pages import Page
from sklearn.linear_model import LogisticRegression

import vsexplore as vs
from vsexplore.binding.population import bind
from vsexplore.report import page

X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)).round(2), columns=["pay", "debt"])
DENY = LogisticRegression().fit(X, np.where(X["pay"] < X["debt"], "yes", "no"))
MODEL, ROWS = vs.wrap(DENY, "no"), X[:12]
ACCEPTED = DENY.predict(ROWS) == "no"


def read(listed, model=MODEL, **options):
    return bind(model, X, vs.FeatureSpace(), release=listed, **options).proposed.favourable


@pytest.mark.parametrize("named", [None, {"accepted": "offer", "refused": "no offer"}])
def test_public_files_say_accepted_or_refused_or_the_users_words(named, tmp_path, monkeypatch):
    monkeypatch.setattr(page, "_figures", lambda *_: {})
    options = {"budget": 1000, "allow_real_rows": True, "gaming": False, "decision_words": named}
    vs.audit(MODEL, X, ROWS, **options).save(tmp_path)
    release, words = pd.read_csv(tmp_path / "release.csv"), named or {}
    accepted = DENY.predict(release[list(X)]) == "no"
    expected = np.where(
        accepted, words.get("accepted", "accepted"), words.get("refused", "refused")
    )
    assert set(accepted) == {True, False} and release["decision"].tolist() == expected.tolist()
    text = Page((tmp_path / "release.html").read_text(encoding="utf-8")).text
    for number, word in enumerate(expected, 1):
        assert f"Example {number} {word.capitalize()} " in text
    np.testing.assert_array_equal(read(release, decision_words=named), accepted)
    if named:
        with pytest.raises(vs.VsexploreError, match="under decision_words"):
            read(release)


def test_a_list_in_the_models_own_labels_is_read_by_them_or_refused():
    np.testing.assert_array_equal(read(ROWS.assign(decision=DENY.predict(ROWS))), ACCEPTED)
    with pytest.raises(vs.VsexploreError, match="do not confirm which means accepted"):
        read(ROWS.assign(decision=np.where(ACCEPTED, "yes", "no")))


def test_a_model_whose_label_accepted_is_unfavourable_needs_other_words():
    claims = np.where(X["pay"] < X["debt"], "accepted", "dismissed")
    model = vs.wrap(LogisticRegression().fit(X, claims), "dismissed")
    with pytest.raises(vs.VsexploreError, match="would say 'accepted' for acceptance"):
        read(ROWS, model)
    listed = ROWS.assign(decision=np.where(ACCEPTED, "dismissed", "accepted"))
    np.testing.assert_array_equal(read(listed, model, decision_words={"accepted": "ok"}), ACCEPTED)


@pytest.mark.parametrize(
    ("named", "message"),
    [
        ({"accepted": "yes", "refused": "no"}, "the other decision"),
        ({"accepted": "declined", "refused": "approved"}, "the other decision"),
        ({"accepted": "Same", "refused": "same "}, "two different words"),
        ({"accepted": True}, "two different words"),
        ({"refused": "NA"}, "two different words"),
        (("declined", "approved"), "must be like"),
        ({"approved": "ok"}, "must be like"),
    ],
)
def test_words_that_could_mislead_are_refused(named, message):
    with pytest.raises(vs.VsexploreError, match=message):
        vs.audit(MODEL, X, ROWS, decision_words=named)
