import pickle

import pytest

from cedarscope.wire.classad import read_ad
from cedarscope.wire.primitives import Reader
from cedarscope.wire.secrets import mask_attribute, mask_secret, mask_text
from support import secret_samples as samples
from support.cedar import values
from support.secret_samples import CLAIM, KEY, PUBLIC


@pytest.mark.parametrize(
    ("secret", "shown"),
    [
        (CLAIM, f"{PUBLIC}#..."),
        (f"{CLAIM} {CLAIM}", f"{PUBLIC}#... {PUBLIC}#..."),
        ("<10.0.0.1:1234>#1804289383", "<10.0.0.1:1234>#..."),
        ("1#4a5f00aa", "(hidden)"),
        (KEY, "(hidden)"),
    ],
)
def test_a_secret_keeps_only_its_public_part(secret, shown):
    assert mask_secret(secret) == shown


@pytest.mark.parametrize(("text", "shown"), samples.MASKED_TEXT.items())
def test_a_secret_in_text_is_masked_once(text, shown):
    assert mask_text(text) == mask_text(shown) == shown


@pytest.mark.parametrize("text", samples.READABLE_TEXT)
def test_text_that_only_looks_secret_stays(text):
    assert mask_text(text) == text


@pytest.mark.parametrize(("expression", "shown"), samples.MASKED_EXPRESSIONS.items())
def test_a_secret_in_an_expression_is_masked_once(expression, shown):
    assert mask_attribute("Any", expression) == mask_attribute("Any", shown) == shown


@pytest.mark.parametrize("expression", samples.READABLE_EXPRESSIONS)
def test_an_expression_that_gives_nothing_away_stays(expression):
    assert mask_attribute("Any", expression) == expression


@pytest.mark.parametrize("name", samples.SECRET_NAMES)
def test_a_name_is_secret_by_its_kind_in_any_case(name):
    assert {mask_attribute(each, '{ "a", "b" }') for each in (name, name.lower(), name.upper())} == {'"(hidden)"'}


@pytest.mark.parametrize("name", samples.READABLE_NAMES)
def test_a_look_alike_stays_readable(name):
    assert mask_attribute(name, '"a"') == '"a"'


def test_get_masks_a_line_that_its_sender_marked():
    ad = read_ad(Reader(values(2, "ZKM", 'Anything = "hunter2"', 'Other = "x"', "", "")))
    assert (ad.get("anything"), ad.get("Other"), ad.get("Absent")) == ("(hidden)", "x", None)


def test_a_pickled_ad_takes_nothing_else_along():
    reader = Reader(values(CLAIM, 1, "A = 1", "Job", ""))
    reader.known_lines = {b"Elsewhere = 1": None}
    reader.string()
    pickled = pickle.dumps(read_ad(reader))
    assert pickle.loads(pickled).to_dict() == {"A": 1, "MyType": "Job"}
    assert KEY.encode() not in pickled
    assert b"Elsewhere" not in pickled
