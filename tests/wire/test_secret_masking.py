import pytest

from cedarscope.wire.secrets import mask_attribute, mask_secret, mask_text

KEY = "0123456789abcdef" * 4
PUBLIC = "<[2001:db8::11]:9618?sock=startd_1_2&CCBID=192.0.2.1:9618#7>#1798876108#3"
CLAIM = f'{PUBLIC}#[Encryption="YES";CryptoMethodsList="AES.3DES";]{KEY}'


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


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (f"failed for {CLAIM}, sorry", f"failed for {PUBLIC}#..., sorry"),
        ("bearer eyJhbGci.eyJzdWIi.c2lnbmF0dXJl", "bearer eyJhbGci.eyJzdWIi...."),
        ("https://alice:pw@example.org/a?X-Signature=1 then", "https://...@example.org/a?... then"),
        (PUBLIC, PUBLIC),
        ("ap.pool.example#1.0#1798876110", "ap.pool.example#1.0#1798876110"),
    ],
)
def test_the_safety_net(text, shown):
    assert mask_text(text) == shown


@pytest.mark.parametrize("name", ["claimid", "TRANSFERKEY", "_Condor_PrivThing", "SplitClaimId", "Environment"])
def test_private_names_ignore_case(name):
    assert mask_attribute(name, '{ "a", "b" }') == '"(hidden)"'
