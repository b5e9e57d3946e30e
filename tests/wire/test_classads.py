import classad2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cedarscope import api
from cedarscope.wire.classad import Ad, ad_from_items, pack_ad, read_ad
from cedarscope.wire.literals import string_literal, value_of
from cedarscope.wire.primitives import Malformed, Reader, pack_real
from support.cedar import values
from support.recordings import recordings

seeded = settings(derandomize=True, max_examples=100, database=None, deadline=None)


def ads_in(value):
    if isinstance(value, Ad):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from ads_in(item)


def assert_same(ours, theirs, line):
    """`theirs` is an expression as HTCondor parsed it."""
    if isinstance(ours, str) and ours.startswith("/Expr("):
        ((_, again),) = parsed(f"x = {ours[6:-2]}")
        assert repr(again) == repr(theirs), line
        assert type(theirs) not in (str, int, bool, list, classad2.ClassAd), line
        return
    value = theirs.eval() if isinstance(theirs, classad2.ExprTree) else theirs
    if isinstance(ours, dict):
        assert sorted(ours) == sorted(value.keys()), line
        for name, item in ours.items():
            assert_same(item, value[name], line)
    elif isinstance(ours, list):
        assert len(ours) == len(value), line
        for item, other in zip(ours, value, strict=True):
            if not str(item).startswith("/Expr("):  # evaluating the list has evaluated its members
                assert_same(item, other, line)
    else:
        expected = None if value is classad2.Value.Undefined else value
        assert (type(ours), ours) == (type(expected), expected), line


def parsed(line):
    return list(classad2.parseOne(line, classad2.ParserType.Old).items())


def test_every_recorded_attribute_reads_as_htcondor_reads_it():
    lines = {
        line
        for recording in recordings()
        for message in api.messages(recording.capture, recording.keys)
        for ad in ads_in(list(message.fields.values()))
        for line in ad.lines()
    } - {b"ZKM"}
    assert len(lines) > 5000
    for recorded in lines:
        line = recorded.replace(b"\n", b"\t")  # HTCondor's parser of text ends an attribute at a newline
        ((name, ours),) = Ad(line + b"\0", 0, len(line) + 1).to_dict(show_secrets=True).items()
        ((their_name, theirs),) = parsed(line.decode())
        assert name == their_name
        assert_same(ours, theirs, line)


@pytest.mark.parametrize(
    "expression",
    [
        r'"C:\new\table"',
        r'"C:\temp\"',
        r'"say \"hi\""',
        '"a" == "b"',
        '{ "a,b", { 1, 2.5 }, [ x = "]"; y = undefined ] }',
        "{ 1 }[0]",
        "-7",
        "1.000000000000000E+10",
        "TRUE",
        'real("INF")',
        "[  ]",
    ],
)
def test_awkward_expressions_read_as_htcondor_reads_them(expression):
    assert_same(value_of(expression), parsed(f"x = {expression}")[0][1], expression)


def test_deep_nesting_is_left_as_an_expression():
    assert "/Expr(" in str(value_of("{" * 500 + "}" * 500))


@pytest.mark.parametrize("prefixed", [False, True])
def test_lookup_ignores_case_and_takes_the_last_whole_name(prefixed):
    items = [("Name", '"first"'), ("Name", '"last"'), ("XName", "1"), ("Note", '"Name = 2"'), ("cpus", "4")]
    ad = read_ad(Reader(pack_ad(ad_from_items(items), prefixed), prefixed))
    assert (ad.string("Name"), ad.string("NAME"), ad.integer("Cpus"), ad.expression("Absent")) == (
        "last",
        "last",
        4,
        None,
    )


def test_an_old_trailer_gives_the_types():
    ad = read_ad(Reader(values(1, "Name=3", "Machine", "(unknown type)")))
    assert ad.to_dict() == {"Name": 3, "MyType": "Machine"}
    assert ad.string("MyType") == "Machine"


def test_a_marked_line_counts_once_and_is_masked_whatever_its_name():
    reader = Reader(values(2, "ZKM", 'Anything = "hunter2"', "A = 1", "", ""))
    assert read_ad(reader).to_dict() == {"Anything": "(hidden)", "A": 1}
    assert not reader.remaining()


def test_a_type_that_looks_like_the_marker_is_still_the_type():
    reader = Reader(values(20, *[f"A{number} = 1" for number in range(20)], "ZKM", ""))
    assert read_ad(reader).my_type == b"ZKM"
    assert not reader.remaining()


@pytest.mark.parametrize(
    "data", [values(-1), values(2, "A = 1"), values(2_000_000, b"A = 1\0" * 2_000_000), b"\0\0"], ids=len
)
def test_a_bad_count_is_malformed(data):
    with pytest.raises(Malformed):
        read_ad(Reader(data))


@seeded
@given(
    st.dictionaries(
        st.from_regex(r"x[a-z]{1,9}", fullmatch=True), st.text(st.characters(min_codepoint=32, codec="utf-8"))
    ),
    st.booleans(),
)
def test_strings_survive_packing(strings, prefixed):
    reader = Reader(
        pack_ad(ad_from_items([(name, string_literal(text)) for name, text in strings.items()]), prefixed), prefixed
    )
    assert read_ad(reader).to_dict(show_secrets=True) == strings
    assert not reader.remaining()


@seeded
@given(st.floats(-1e30, 1e30, allow_subnormal=False))
def test_reals_keep_thirty_bits(number):
    assert Reader(pack_real(number)).real() == pytest.approx(number, rel=2**-30)


def test_null_strings():
    assert Reader(b"\xadx\0").string() is None
    assert Reader(values(1, b"\xad"), prefixed=True).string() is None
